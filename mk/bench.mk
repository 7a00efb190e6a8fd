# A build of terraform-provider-openstack, to compare with on the cloud that OS_* names.
UPSTREAM_OPENSTACK ?=
# Which benchmarks to run, as for go test -bench.
BENCH ?= .
# Which tests of request counts to run first, as for go test -run. COUNTS=none leaves them out.
COUNTS ?= .

.PHONY: bench

bench: build ## Print the figures of speed and memory, as ratios and counts
	GOGC=400 $(GO) test -count 1 -run '$(COUNTS)' -v ./internal/tests/bench
	$(WITH_TERRAFORM) GOGC=400 MULTIDISK_BINARY="$(abspath bin/terraform-provider-multidisk)" MULTIDISK_UPSTREAM_OPENSTACK="$(abspath $(UPSTREAM_OPENSTACK))" \
		$(GO) test -timeout 1h -run '^$$' -bench '$(BENCH)' -benchtime 1x $(TESTFLAGS) ./internal/tests/bench
	$(GO) test -run '^$$' -bench '$(BENCH)' ./shared/diskdiff ./internal/command/check ./internal/command/audit
