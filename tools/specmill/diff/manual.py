"""The reference page of the diff, made from the table of rules."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from specmill.core import markdown
from specmill.diff.changes import MOST_ALIKE, MOST_ALIKE_PATCHES
from specmill.diff.rules import RULES
from specmill.diff.solver import solve
from specmill.diff.solver.strings import MOST_STATES
from specmill.diff.solver.terms import MOST_CHARACTERS, MOST_MEMBERS
from specmill.schema.patterns import BACKTRACK_LIMIT


def rules_page() -> str:
    """The text of `diff-rules.md`."""
    limits = {
        "most_alike": MOST_ALIKE,
        "most_alike_patches": MOST_ALIKE_PATCHES,
        "backtracks": BACKTRACK_LIMIT,
        "steps_per_question": solve.STEPS_PER_QUESTION,
        "steps_when_spent": solve.STEPS_WHEN_SPENT,
        "hard_questions": solve.HARD_QUESTIONS,
        "most_states": MOST_STATES,
        "most_members": MOST_MEMBERS,
        "most_characters": MOST_CHARACTERS,
    }
    loader = PackageLoader("specmill.diff", "")
    template = Environment(loader=loader, trim_blocks=True, undefined=StrictUndefined).get_template(
        "rules.md.jinja"
    )
    return template.render(
        {name: f"{limit:,}" for name, limit in limits.items()},
        rules=RULES,
        code=lambda schema: markdown.code_span(json.dumps(schema)),
    )
