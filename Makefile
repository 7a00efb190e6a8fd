.DEFAULT_GOAL := help
GO ?= go
TESTFLAGS ?=

# Gives a recipe the terraform or tofu to run, installing one if PATH has none.
WITH_TERRAFORM = MULTIDISK_TERRAFORM="$$($(GO) run ./internal/tools/cmd/findterraform)" && export MULTIDISK_TERRAFORM &&

.PHONY: help build demo test lint testacc-openstack clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z-]*:.*## / { printf "  make %-20s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the provider into bin/
	$(GO) build -o bin/ .

demo: build ## Grow disks on all three simulated clouds
	@$(WITH_TERRAFORM) $(GO) run ./internal/tools/cmd/demo

test: ## Run every test that needs no real cloud
	$(WITH_TERRAFORM) MULTIDISK_ACC= GOGC=400 $(GO) test -timeout 30m -parallel 4 $(TESTFLAGS) ./...

testacc-openstack: ## Run the acceptance tests on the OpenStack that OS_* names
	$(WITH_TERRAFORM) MULTIDISK_ACC=openstack $(GO) test -count 1 -timeout 2h -p 1 -parallel 3 -v $(TESTFLAGS) ./internal/tests/scenarios ./openstack

lint: ## Run go vet, golangci-lint, shellcheck, ruff and mypy
	$(GO) vet ./...
	golangci-lint run ./...
	shellcheck --external-sources --check-sourced .ci/run scripts/with-sim scripts/lab scripts/lab.d/guest/build-image scripts/lab.d/guest/init
	ruff check scripts
	mypy --config-file scripts/mypy.ini scripts/lab.d

clean: ## Remove what the other targets made
	rm -rf bin dist .tools

include mk/bench.mk
include mk/docs.mk
include mk/faults.mk
include mk/guest.mk
include mk/opennebula.mk
include mk/outscale.mk
include mk/release.mk
