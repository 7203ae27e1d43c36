"""Splits a page into front matter and body, and edits one key without touching the rest."""

import re
from pathlib import Path
from typing import Any

from specmill.core.findings import Finding, RuleName, SpecmillError

MAX_PAGE_BYTES = 5_000_000
_MAX_BRACKETS = 2_000

_FIX_CONFLICT = "Resolve the merge conflict. `specmill translations mark` settles one in a record."
_BOM = "\ufeff"
_END = r"(?:\r\n|\r|\n)"
_BLOCK = re.compile(rf"---[ \t]*{_END}((?:[^\r\n]*+{_END})*?)(?:---|\.\.\.)[ \t]*(?:{_END}|\Z)")
_UNCLOSED = re.compile(r"---[ \t]*\n[\w-]+:")
_TEXT_KEYS = ("title", "description", "author")
_NO_TEXT = ("", "~", "null")
_STRING = "tag:yaml.org,2002:str"


class FrontMatter(dict[str, Any]):
    """A page's settings. The title, description and author stay text as written, even `No` or `1.10`."""

    lookalikes: frozenset[str] = frozenset()
    """The keys among those three whose value YAML 1.1 would read as a number, a date or a boolean."""


def split_page(data: bytes, path: Path) -> tuple[FrontMatter, str, int]:
    """Returns the front matter, the body with LF line ends, and the line on which the body starts."""
    if len(data) > MAX_PAGE_BYTES:
        message = f"The page is over the limit of {MAX_PAGE_BYTES // 10**6} MB."
        raise SpecmillError(Finding(RuleName.PAGE_TOO_LARGE, message, path, 1, fix="Split it."))
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        finding = Finding(
            RuleName.PAGE_ENCODING, "The page is not UTF-8.", path, line, fix="Save it as UTF-8."
        )
        raise SpecmillError(finding) from error
    if block := _BLOCK.match(text):
        try:
            return _load(block[1], path), text[block.end() :], block[0].count("\n") + 1
        except SpecmillError:
            # With a blank line after it, the first line is a horizontal rule.
            if not block[1].startswith("\n"):
                raise
    elif _UNCLOSED.match(text):
        raise _broken(path, 1, "is never closed", "End it with a line of three hyphens.")
    return FrontMatter(), text, 1


def _broken(path: Path, line: int, cause: str, fix: str) -> SpecmillError:
    return SpecmillError(
        Finding(RuleName.FRONT_MATTER_INVALID, f"The front matter {cause}.", path, line, fix=fix)
    )


def _load(text: str, path: Path) -> FrontMatter:
    # A run that finds every page in the cache has no need of this slow import.
    import yaml

    from specmill.schema.yamlfile import loader_for

    inline = yaml.FlowSequenceStartToken, yaml.FlowMappingStartToken
    indented = yaml.BlockSequenceStartToken, yaml.BlockMappingStartToken
    opened = 0
    try:
        # Deep nesting can crash the loader, so the scanner counts it first. That refuses some \u escapes.
        for token in yaml.scan(text.replace("\\u", "\\x"), yaml.CSafeLoader):
            opened += isinstance(token, (*inline, *indented)) - isinstance(token, yaml.BlockEndToken)
            if opened > _MAX_BRACKETS:
                cause = f"opens more than {_MAX_BRACKETS:,} lists and maps"
                raise _broken(path, 1, cause, "Make it smaller.")
        loader = loader_for(text)(text)
        root = loader.get_single_node()
        lookalikes = _keep_as_text(root.value) if isinstance(root, yaml.MappingNode) else frozenset()
        settings = loader.construct_document(root) if root else None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"is not valid YAML: {getattr(error, 'problem', None) or error}"
        fix = _FIX_CONFLICT if "\n=======" in text else "Quote any value with : or # in it."
        if "depth" in cause:
            mark, cause, fix = None, "nests lists and maps too deeply", "Make it smaller."
        raise _broken(path, mark.line + 2 if mark else 1, cause, fix) from error
    if not isinstance(settings, dict | None):
        raise _broken(path, 2, "is not a list of settings", "Write each line as `key: value`.")
    meta = FrontMatter(settings or {})
    meta.lookalikes = lookalikes
    return meta


def _keep_as_text(entries: list[tuple[Any, Any]]) -> frozenset[str]:
    """Retags the values of `_TEXT_KEYS` as strings, and returns the keys that had another type."""
    lookalikes: dict[str, bool] = {}
    for index, (key, node) in enumerate(entries):
        if key.value in _TEXT_KEYS and isinstance(node.value, str) and node.value not in _NO_TEXT:
            lookalikes[key.value] = node.tag != _STRING
            # The node is replaced and not changed, because an alias may share it with another key.
            entries[index] = key, type(node)(_STRING, node.value)
    return frozenset(filter(lookalikes.get, lookalikes))


def set_entry(data: bytes, path: Path, key: str, entry: str | None) -> bytes:
    """Replaces one top-level key of the front matter with the YAML `entry`. None removes the key."""
    meta, body, first_line = split_page(data, path)
    text = data.decode()
    bom = _BOM if text.startswith(_BOM) else ""
    text = text.removeprefix(_BOM)
    line_end = first[0] if (first := re.search(_END, text)) else "\n"
    written = (entry or "").replace("\n", line_end)
    if first_line > 1 and (block := _BLOCK.match(text)):
        old = re.compile(rf"(?<![^\r\n])[\"']?{key}[\"']? *:[^\r\n]*{_END}(?:[\r\n]*[ \t][^\r\n]*{_END})*")
        before, *after = old.split(block[1])
        text = text[: block.start(1)] + before + written + "".join(after) + text[block.end(1) :]
    elif written:
        text = f"---{line_end}{written}---{line_end}{text}"
    result = (bom + text).encode()
    wanted = {name: value for name, value in meta.items() if name != key} | _load(entry or "", path)
    try:
        intact = split_page(result, path)[:2] == (wanted, body) and not body.startswith("+++\n")
    except SpecmillError:
        intact = False
    if not intact:
        fix = "Write it as YAML, with each `key: value` at the start of a line."
        raise _broken(path, 1, f"cannot take `{key}` as it is laid out", fix)
    return result
