.PHONY: testacc-guest

# One guest at a time, since each is emulated.
testacc-guest: ## Check sizes and checksums from inside real guests, on scripts/lab with LAB_MODE=guest
	$(WITH_TERRAFORM) MULTIDISK_ACC=openstack $(GO) test -count 1 -timeout 2h -parallel 1 -v $(TESTFLAGS) ./internal/tests/guests
