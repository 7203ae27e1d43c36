"""Matches patterns as ECMA-262 defines them, in Unicode mode and in bounded time."""

import re
from functools import cache

import jsonschema_rs
import regress

from specmill.core.findings import Finding, RuleName, SpecmillError
from specmill.schema.values import brief

BACKTRACK_LIMIT = 2_000_000
"""Only a pattern with a lookaround or a backreference backtracks. Any other takes linear time."""
PATTERN_SIZE_LIMIT = 200_000_000
PATTERN_OPTIONS = jsonschema_rs.FancyRegexOptions(
    backtrack_limit=BACKTRACK_LIMIT, size_limit=PATTERN_SIZE_LIMIT
)

_CLASS_TOKEN = re.compile(r"\\[pPu]\{[^}]*\}|\\.|.", re.DOTALL)
_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*\]|\{[0-9]+(?:,[0-9]*)?\}|" + _CLASS_TOKEN.pattern, re.DOTALL)
_CLASS_ESCAPE = re.compile(r"\\(?:[dDsSwW]|[pP]\{.*)")
_SYNTAX = frozenset(r"^$\.*+?()[]{}|/")
# The engine's own word boundary counts letters such as é, and ECMA-262's does not.
_BOUNDARIES = {r"\b": r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))", r"\B": r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))"}


class PatternTooCostly(SpecmillError):
    """A match was given up at the limit of backtracking, so its result is unknown."""


def matches(pattern: str, text: str) -> bool:
    """Searches the text for the pattern. Raises `PatternTooCostly` instead of hanging."""
    error = next(compiled(pattern, text.isascii()).iter_errors(text), None)
    if error and not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
        message = f"The pattern {brief(pattern)} needs over {BACKTRACK_LIMIT:,} steps on {brief(text)}."
        fix = "Simplify it: a lookaround or a backreference inside nested repeats takes exponential time."
        raise PatternTooCostly(Finding(RuleName.PATTERN_TOO_COSTLY, message, fix=fix))
    return error is None


@cache
def compiled(pattern: str, for_ascii: bool = True) -> jsonschema_rs.Validator:
    """Compiles for the engine that the validators and the generated models use, or raises `ValueError`."""
    if not for_ascii:
        pattern = "".join(_BOUNDARIES.get(token, token) for token in _TOKEN.findall(pattern))
    return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=PATTERN_OPTIONS)


def in_unicode_mode(pattern: str) -> str:
    r"""Rewrites the spellings that only Annex B allows (`\_`, `[\w-.]`, a lone `{`) as strict ones.

    Raises `regress.RegressError` if the text is no pattern at all.
    """
    strict = "".join(map(_strict_token, _TOKEN.findall(pattern)))
    regress.Regex(strict, "u")
    return strict


def _strict_token(token: str) -> str:
    if token in ("{", "}", "]"):
        return f"\\{token}"
    if not token.startswith("[") or len(token) == 1:
        return _without_needless_escape(token)
    members = _CLASS_TOKEN.findall(token[1:-1])
    for index, member in enumerate(members):
        if member == "-" and 0 < index < len(members) - 1:
            if _CLASS_ESCAPE.match(members[index - 1]) or _CLASS_ESCAPE.match(members[index + 1]):
                members[index] = r"\-"
        elif member != r"\-":
            members[index] = _without_needless_escape(member)
    return f"[{''.join(members)}]"


def _without_needless_escape(token: str) -> str:
    needless = len(token) == 2 and token[1] not in _SYNTAX and not (token[1].isascii() and token[1].isalnum())
    return token[1] if needless else token
