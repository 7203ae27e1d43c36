name: Translation
description: Offer to translate or review pages, or report a fault in a translation.
title: "Translation: "
labels: [translation]
body:
  - type: markdown
    attributes:
      value: >
        `make translations L=<language>` lists what is missing or outdated in a language.
        The translator's guide is in `docs/en/community/`.
  - type: input
    id: language
    attributes:
      label: Language
      description: The name of its folder in `docs/`, or the tag of a new language.
      placeholder: zh-TW
    validations:
      required: true
  - type: dropdown
    id: kind
    attributes:
      label: What is this about?
      options:
        - I will translate or update pages
        - I will review a machine translation
        - A translation is wrong or unclear
        - I would like to start a language
    validations:
      required: true
  - type: textarea
    id: pages
    attributes:
      label: Pages
      description: One path or address a line, so that nobody else starts on the same pages.
    validations:
      required: true
  - type: textarea
    id: details
    attributes:
      label: Details
      description: For a fault, quote the passage and suggest a better wording.
