# website/docs/guides/mirror.md describes the variables. make exports those given
# on its command line, and the command reads them from its environment.

# The terraform and tofu binaries for test-release, separated as in PATH. Empty means the usual one.
RELEASE_TERRAFORMS ?=

# Built as a release is, so that the two share compiled packages.
RELEASE_TOOL = CGO_ENABLED=0 $(GO) run -trimpath ./internal/tools/cmd/mirror

.PHONY: mirror install vendor-archive test-release

mirror: ## Publish VERSION into MIRROR_DIR, for PLATFORMS
	@$(RELEASE_TOOL) publish

install: ## Install the provider for this user
	@$(RELEASE_TOOL) install

vendor-archive: ## Write a source archive that builds offline into dist/
	@$(RELEASE_TOOL) vendor-archive

test-release: ## Test the three targets above on the last commit, with RELEASE_TERRAFORMS
	$(GO) mod download
	$(WITH_TERRAFORM) MULTIDISK_RELEASE_TERRAFORMS="$(or $(RELEASE_TERRAFORMS),$$MULTIDISK_TERRAFORM)" $(GO) test -count 1 -timeout 30m -v $(TESTFLAGS) ./internal/tools/cmd/mirror
