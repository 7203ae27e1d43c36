"""Writes the manual's page on the diff from a template, the table of rules and the solver's limits."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from specmill.diff.changes import MOST_ALIKE, MOST_ALIKE_PATCHES
from specmill.diff.rules import RULES
from specmill.diff.solver import solve
from specmill.diff.solver.strings import MOST_STATES
from specmill.diff.solver.terms import MOST_CHARACTERS, MOST_MEMBERS
from specmill.schema.patterns import BACKTRACK_LIMIT

TEMPLATE = Path(__file__).with_name("diff-rules.md.jinja")


def remedy(rule):
    """Returns a rule's remedy for a table cell, without the two sentences that many rules repeat."""
    text = rule.remedy.removeprefix("Old readers reject the new documents. ").removeprefix("None needed.")
    return text.replace("|", "\\|")


def rules_page():
    """Returns the text of `diff-rules.md`."""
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
    template = Template(TEMPLATE.read_text("utf-8"), trim_blocks=True, undefined=StrictUndefined)
    return template.render({name: f"{limit:,}" for name, limit in limits.items()}, rules=RULES, remedy=remedy)
