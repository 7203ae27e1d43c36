# What the release workflow does after `make release-schema`, and after a merge.
.PHONY: push-release release-pull-request finish-release start-pages github-release

push-release: ## Push the release's commit and tag: both or neither
	tag=$$(git tag --points-at HEAD --sort=-version:refname --sort=-taggerdate | sed -n 1p) && \
	git push --atomic origin HEAD "refs/tags/$${tag:?This commit has no tag}" && \
	echo "tags=$$tag" >> "$${GITHUB_OUTPUT:-/dev/null}"

release-pull-request: ## Open a pull request for the commit that NO_TAG=1 made (needs gh)
	branch=specmill-release-$$(git rev-parse --short HEAD) && \
	git push origin "HEAD:refs/heads/$$branch" && \
	gh pr create --head "$$branch" --title "$$(git log -1 --no-show-signature --format=%s)" \
		--body "Once this is merged, the release workflow tags it. If no checks run, approve them, or close and reopen it."

finish-release: $(TOOL) ## Tag each merged release, push the tag and make its GitHub release (PAGES=1 starts Pages; needs gh)
	@tags=$$($(SPECMILL) release --unpublished) || { echo "$$tags"; exit 1; }; \
	$(SPECMILL) release --tag $(REPORT); status=$$?; published=; \
	for tag in $$(echo "$$tags" | tr -d '\r'); do \
		git show-ref --quiet --verify "refs/tags/$$tag" || continue; \
		git push origin "refs/tags/$$tag" && $(SPECMILL) release --github="$$tag" || exit; \
		published="$${published:+$$published }$$tag"; echo "tags=$$published" >> "$${GITHUB_OUTPUT:-/dev/null}"; \
	done; \
	$(call flag,PAGES,test -z "$$published" || gh workflow run specmill-pages.yml || exit;) exit $$status

start-pages: ## Start the Pages workflow on the default branch (needs gh)
	gh workflow run specmill-pages.yml

github-release: $(TOOL) ## Make a GitHub release with the change list, the schema and its outputs (needs gh)
	@$(SPECMILL) release --github
