REPORT = $(if $(FORMAT),--format "$$FORMAT")
ADDRESS = $(if $(value SITE_URL),--site-url "$$SITE_URL")
flag = $(if $(filter-out 0 false no,$($(1))),$(2))

.PHONY: all generate check diff release-schema translations outdated-pages site serve publish install-specmill

all: generate ## Generate the outputs, then build the site
	@$(SPECMILL) site build --if-enabled $(ADDRESS)

generate: $(TOOL) ## Write schema.ts, schema.mdx and models.py for each version
	@$(SPECMILL) generate $(REPORT)

check: $(TOOL) ## Check all that a pull request must pass
	@$(SPECMILL) check $(REPORT)

diff: $(TOOL) ## Compare the draft with the latest release (BASE=main: with where this branch left main)
	@$(SPECMILL) diff $(if $(value BASE),--base "$$BASE") $(REPORT)

release-schema: $(TOOL) ## Release the draft (DATE=, VERSION=, CANDIDATE=1, NO_TAG=1, DRY_RUN=1, ALLOW_BREAKING=1)
	@$(SPECMILL) release $(if $(value DATE),--date "$$DATE") $(if $(value VERSION),--version "$$VERSION") \
		$(call flag,CANDIDATE,--candidate) $(call flag,NO_TAG,--no-tag) $(call flag,DRY_RUN,--dry-run) \
		$(call flag,ALLOW_BREAKING,--allow-breaking) $(REPORT)

translations: $(TOOL) ## Show what is missing, outdated or broken (L=ja)
	@$(SPECMILL) translations status $(if $(L),--lang "$$L") $(REPORT)

outdated-pages: $(TOOL) ## Show the changed words of each page that outdates translations (BASE=main)
	@$(SPECMILL) translations diff --base "$${BASE:-HEAD}" $(REPORT)

site: $(TOOL) ## Build the site into site/ (SITE_URL=https://...)
	@$(SPECMILL) site build $(ADDRESS)

serve: $(TOOL) ## Preview the site while you edit
	@$(SPECMILL) site serve

publish: $(TOOL) ## Commit the site to gh-pages (PUSH=1 pushes it)
	@$(SPECMILL) site publish $(ADDRESS) $(call flag,PUSH,--push)

install-specmill: $(TOOL) ## Only install specmill, which the other targets do when they need it
