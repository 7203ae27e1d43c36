"""The reference page of the diff, made from the table of rules."""

import json

from specmill.core import markdown
from specmill.versions.diff.logic.automaton import MOST_STATES
from specmill.versions.diff.logic.outcome import MOST_CHARACTERS, MOST_MEMBERS
from specmill.versions.diff.logic.solver import HARD_QUESTIONS, STEPS_PER_QUESTION, STEPS_WHEN_SPENT
from specmill.versions.diff.report import BUMPS
from specmill.versions.diff.rules import RULES

_INTRODUCTION = f"""\
# Diff rules

`specmill diff` compares what two schemas accept, for the root and for every named type. The highest level among
its findings is the bump.

| Level | When |
|---|---|
| major | A valid document is no longer valid, a named type or a declared property is removed, or a change is undecided |
| minor | More documents are valid, an optional property is declared, a type is added that no older type refers to, or something is deprecated |
| patch | The text differs and the same documents are valid |
| none | Only `$id`, the spelling of a `$ref` or white space differs |

## Findings

| JSON field | Holds |
|---|---|
| `level`, `rule`, `message` | The level, a rule from this page, and the edit in words |
| `pointer` | The edited keyword in NEW, or in OLD if NEW no longer has it |
| `witness` | A `type` and a `document` that OLD accepts and NEW rejects, or null |
| `gained` | The same, the other way round. Old readers reject such a document |
| `affects` | The types that hold the edit, then those that contain them. With a witness, only the ones that break |
| `undecided` | Whether a break could be neither shown nor ruled out |
| `sites` | Each place of the edit: `type`, `property`, `pointer`, and the `file` and `line` in NEW |

One edit to a shared type is one finding, and so is the same edit to several copies of a property. In a message,
`Tool.tags[]` stands for the items of an array and `Tool.meta.*` for undeclared properties.

The validator confirms each document against both schemas before it is shown. Its values come from the
examples where they fit.

## What counts as a break

- A witness never uses an optional property that NEW declares for the first time, so adding one to an open
  object is minor. If OLD already required the name, or gave it a schema through `additionalProperties` or
  `patternProperties`, the values that were valid must stay valid.
- An edit is judged within its whole type. A tighter bound that another keyword implied already is a patch.
- The root stays the root when its `title` changes.
- `format` and the other annotations never make a document invalid.
- Numbers are exact decimals, `1.0` is an integer, and patterns are ECMA-262 in Unicode mode.

## How it decides

For each type, a solver looks for a document that satisfies OLD and not NEW. It builds one or proves that
there is none, through recursion and for every validation keyword. Patterns become automata. A change is
compatible only with such a proof. These cases are `undecided`, say why, and count as major:

| Case | Limit |
|---|---|
| A search runs out of steps | {STEPS_PER_QUESTION:,} for each question; {STEPS_WHEN_SPENT:,} once {HARD_QUESTIONS} have run out |
| The patterns of one string need too large an automaton | {MOST_STATES:,} states |
| A changed pattern has a backreference, a flag, or a lookbehind of several characters | A witness is still looked for, but nothing is proven |
| The smallest witness is too large | {MOST_MEMBERS:,} items, properties or characters; {MOST_CHARACTERS:,} characters where no pattern applies |
| Only a number with more digits than a double holds would show the break | |

The limits count steps and never seconds, so the same input always gives the same report.
"""


def rules_page() -> str:
    blocks = [_INTRODUCTION.rstrip()]
    for level in BUMPS[:-1]:
        blocks.append(f"## {level.capitalize()} rules")
        for name, rule in RULES.items():
            if rule.level == level:
                before, after = (markdown.code_span(json.dumps(each)) for each in (rule.before, rule.after))
                facts = f"- Before: {before}\n- After: {after}\n- Remedy: {rule.remedy}"
                blocks += [f"### `{name}`", rule.meaning, facts]
    return "\n\n".join(blocks) + "\n"
