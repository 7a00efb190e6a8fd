.PHONY: docs docs-check

docs: build ## Generate the reference pages in website/docs
	@$(WITH_TERRAFORM) $(GO) run ./internal/tools/cmd/docs

docs-check: build ## Fail if the reference pages are stale
	@$(WITH_TERRAFORM) $(GO) run ./internal/tools/cmd/docs -check
