.PHONY: testacc-outscale test-testacc-outscale

testacc-outscale: ## Run the acceptance tests on the Outscale account that OSC_* names, which costs money
	@: "$${OSC_ACCESS_KEY:?set it to the access key}" "$${OSC_SECRET_KEY:?set it to the secret key}" \
		"$${OSC_REGION:?set it to the region of the account}"
	@printf '%s\n' \
		"This creates resources in $$OSC_REGION, at $${OSC_ENDPOINT_API:-Outscale}. THEY COST MONEY." \
		"Each of about 50 tests, three at a time, makes:" \
		"  - one VM, or for a moment two, of the image $${OSC_TEST_IMAGE:-that OSC_TEST_IMAGE names}, with a public address;" \
		"  - a few standard or gp2 volumes, and at most one snapshot of 5 GiB." \
		"Each test deletes what it made. If you interrupt the run, delete by hand the VMs and volumes" \
		"named multidisk-<8 characters>, the volumes of those VMs, and the snapshots with such a description."
	@if [ -t 0 ]; then printf 'Type yes to go on: '; read -r answer; [ "$$answer" = yes ]; fi
	$(WITH_TERRAFORM) MULTIDISK_ACC=outscale $(GO) test -count 1 -timeout 8h -parallel 3 -v $(TESTFLAGS) ./internal/tests/scenarios

test-testacc-outscale: ## Run a few of those tests, through that target, on the simulator
	$(GO) build -o bin/ ./cmd/multidisk-sim
	scripts/with-sim $(MAKE) testacc-outscale OSC_TEST_IMAGE=ami-00000002 \
		TESTFLAGS="-run '^Test(DiskGrownOutside|DiskAttachedOutsideIsLeftAlone|ChangedSourceIsARemovalAndAnAddition)'" </dev/null
