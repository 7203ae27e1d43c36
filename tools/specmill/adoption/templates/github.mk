# What the release workflow does after `make release-schema`.
.PHONY: push-release start-pages github-release

RELEASE_DIR = $(lastword $(sort $(wildcard schema/[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9])))
RELEASE_FILES = $(addprefix $(RELEASE_DIR)/,schema.json schema.ts schema.mdx models.py)

push-release: ## Push the release's commit and tag: both or neither
	tag=$$(git describe --exact-match) && git push --atomic origin HEAD "refs/tags/$$tag"

start-pages: ## Start the Pages workflow on the default branch (needs gh)
	gh workflow run specmill-pages.yml

# GitHub takes notes of up to 125,000 characters.
github-release: ## Make a GitHub release with the change list and the four files (needs gh)
	tag=$$(git describe --exact-match) && title=$$(sed -n '1s/^# //p' $(RELEASE_DIR)/CHANGES.md) && \
	awk 'NR > 2 { if ((size += length + 1) > 120000) { print "\nThe rest is in " FILENAME "."; exit } print }' \
		$(RELEASE_DIR)/CHANGES.md | \
	gh release create "$$tag" --verify-tag --title "$$title" --notes-file - $(RELEASE_FILES)
