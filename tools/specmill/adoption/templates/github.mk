# What the release workflow does after `make release-schema`.
.PHONY: push-release start-pages github-release

push-release: ## Push the release's commit and tag: both or neither
	tag=$$(git tag --points-at HEAD --sort=-version:refname --sort=-taggerdate | sed -n 1p) && \
	git push --atomic origin HEAD "refs/tags/$${tag:?This commit has no tag}"

start-pages: ## Start the Pages workflow on the default branch (needs gh)
	gh workflow run specmill-pages.yml

github-release: $(TOOL) ## Make a GitHub release with the change list, the schema and its outputs (needs gh)
	@$(SPECMILL) release --github
