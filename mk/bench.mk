# A build of terraform-provider-openstack, to compare with on the cloud that OS_* names.
UPSTREAM_OPENSTACK ?=
# A build of an earlier release of this provider, to compare with there too.
EARLIER_RELEASE ?=
# Which benchmarks to run, as for go test -bench.
BENCH ?= .
# Which tests of request counts to run first, as for go test -run. COUNTS=none leaves them out.
COUNTS ?= .

# GOGC is for the harness. Neither Terraform nor the provider's binary inherits it.
BENCHMARK = $(WITH_TERRAFORM) GOGC=400 MULTIDISK_BINARY="$(abspath bin/terraform-provider-multidisk)" \
	MULTIDISK_UPSTREAM_OPENSTACK="$(abspath $(UPSTREAM_OPENSTACK))" MULTIDISK_EARLIER_RELEASE="$(abspath $(EARLIER_RELEASE))" \
	$(GO) test -timeout 1h -run '^$$' -benchtime 1x $(TESTFLAGS) ./internal/tests/bench

.PHONY: bench bench-large

bench: build ## Print the figures of speed, as ratios and counts
	GOGC=400 $(GO) test -count 1 -run '$(COUNTS)' -v ./internal/tests/bench
	$(BENCHMARK) -bench '$(BENCH)' -skip PlanOf10000
	$(GO) test -run '^$$' -bench '$(BENCH)' ./shared/diskdiff ./internal/command/check ./internal/command/audit

bench-large: build ## Print the CPU time and memory of a plan of 10,000 VMs, which takes minutes for each cloud
	$(BENCHMARK) -bench 'PlanOf10000/$(BENCH)'
