# What the release workflow does after `make release-schema`, and after a merge.
.PHONY: push-release release-pull-request finish-release start-pages github-release

push-release: ## Push the release's commit and tag: both or neither
	tag=$$(git tag --points-at HEAD --sort=-version:refname --sort=-taggerdate | sed -n 1p) && \
	git push --atomic origin HEAD "refs/tags/$${tag:?This commit has no tag}"

release-pull-request: ## Open a pull request for the commit that NO_TAG=1 made (needs gh)
	branch=specmill-release-$$(git rev-parse --short HEAD) && \
	git push origin "HEAD:refs/heads/$$branch" && \
	gh pr create --head "$$branch" --title "$$(git log -1 --no-show-signature --format=%s)" \
		--body "Once this is merged, the release workflow tags it. If no checks run, approve them, or close and reopen it."

finish-release: $(TOOL) ## Tag each merged release, push the tag and make its GitHub release (PAGES=1 starts Pages; needs gh)
	@before=$$(git tag --no-column) && $(SPECMILL) release --tag $(REPORT) && \
	tags=$$(git tag --no-column --sort=version:refname | grep -vxF -e "$${before:-:}" || true) && \
	for tag in $$tags; do git push origin "refs/tags/$$tag" && $(SPECMILL) release --github="$$tag" || exit; done \
	$(call flag,PAGES,&& { test -z "$$tags" || gh workflow run specmill-pages.yml; })

start-pages: ## Start the Pages workflow on the default branch (needs gh)
	gh workflow run specmill-pages.yml

github-release: $(TOOL) ## Make a GitHub release with the change list, the schema and its outputs (needs gh)
	@$(SPECMILL) release --github
