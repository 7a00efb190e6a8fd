# A build of terraform-provider-openstack, to compare with on the cloud that OS_* names.
UPSTREAM_OPENSTACK ?=
# Which benchmarks to run, as for go test -bench.
BENCH ?= .

.PHONY: bench

bench: build ## Print the figures of speed and memory, as ratios and counts
	$(GO) test -count 1 -run TestWorkOfAMinute -v ./internal/tests/bench
	$(WITH_TERRAFORM) MULTIDISK_BINARY="$(abspath bin/terraform-provider-multidisk)" MULTIDISK_UPSTREAM_OPENSTACK="$(abspath $(UPSTREAM_OPENSTACK))" \
		$(GO) test -timeout 1h -run '^$$' -bench '$(BENCH)' -benchtime 1x $(TESTFLAGS) ./internal/tests/bench
	$(GO) test -run '^$$' -bench '$(BENCH)' ./shared/diskdiff ./internal/command/check ./internal/command/audit
