.PHONY: testacc-opennebula

testacc-opennebula: ## Run the shared scenarios on the OpenNebula that OPENNEBULA_* names
	$(WITH_TERRAFORM) MULTIDISK_ACC=opennebula $(GO) test -count 1 -timeout 2h -parallel 3 -v $(TESTFLAGS) ./internal/tests/scenarios
