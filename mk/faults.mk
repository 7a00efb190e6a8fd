FUZZTIME ?= 10s

.PHONY: soak fuzz test-race test-race-fleets

soak: ## Run the whole fault and argument sweeps, and 10,000 steps of random lives
	MULTIDISK_SOAK=1 GOGC=400 $(GO) test -count 1 -timeout 3h -v $(TESTFLAGS) ./internal/tests/faults ./internal/tests/sweep

fuzz: ## Run each fuzz target for FUZZTIME
	@for package in $$($(GO) list ./...); do \
		for target in $$($(GO) test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$target in $$package"; \
			$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package || exit; \
		done; \
	done

# The detector makes everything several times slower, so this takes the tests in which goroutines meet.
test-race: ## Run the concurrent code under the race detector
	$(GO) test -race ./shared/diskapply ./internal/plugin/fleet ./internal/plugin/httpclient
	$(GO) test -race -run 'TestConcurrentResources' ./internal/tests/faults

test-race-fleets: ## Run whole fleets, with their shared reads, under the race detector
	$(GO) test -race -run 'JoinedReads|GrowTogether|FleetSharesItsReads|ItsRefreshHasRead|ChecksItsEnds|AskedForOnce' ./openstack ./opennebula ./outscale
	$(GO) test -race -run 'HonoursThrottling|EightDisks|RefreshedFromLists|ChecksOfANewServer' ./internal/tests/bench
	$(GO) test -race -run 'TakesTurns' ./internal/tests/faults
