"""Patterns as ECMA-262 defines them, in Unicode mode."""

import re
from functools import cache

import regress

_CLASS_TOKEN = re.compile(r"\\[pPu]\{[^}]*\}|\\.|.", re.DOTALL)
_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*\]|\{[0-9]+(?:,[0-9]*)?\}|" + _CLASS_TOKEN.pattern, re.DOTALL)
_CLASS_ESCAPE = re.compile(r"\\(?:[dDsSwW]|[pP]\{.*)")
_SYNTAX = frozenset(r"^$\.*+?()[]{}|/")


@cache
def _compiled(pattern: str) -> regress.Regex:
    return regress.Regex(pattern, "u")


def matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).find(text) is not None


def in_unicode_mode(pattern: str) -> str:
    r"""The pattern, with the spellings that only Annex B allows (`\_`, `[\w-.]`, a lone `{`) made strict.

    Raises ValueError if it is no pattern at all.
    """
    strict = "".join(map(_strict_token, _TOKEN.findall(pattern)))
    try:
        _compiled(strict)
    except regress.RegressError as error:
        raise ValueError(str(error)) from error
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
