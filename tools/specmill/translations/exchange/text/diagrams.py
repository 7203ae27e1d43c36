"""Finds the labels in a Mermaid diagram, and writes a translated one so that it stays a label."""

import re

_TYPE = re.compile(r"[`~]+ *mermaid\b.*\n(?:\s*---\n(?s:.*?)\n\s*---)?(?:\s|%%\{(?s:.*?)\}%%|%%.*)*+(\w+)")
_QUOTED = r'"[^"]++"'
_NO_LABEL = r"^[ \t]*(?:style|classDef|linkStyle|click|links?)\b.*|%%\{(?s:.*?)\}%%|%%.*"
_REST = r"[ \t]*+((?:\#\w++;|[^;\n])++)"
"""A label that runs to the end of its line, or to a semicolon that closes no `#quot;`."""
_RELATION = r"[^:\n]*?(?:--|\.\.)[^:\n]*+:"
_FLOWCHART = rf"""\blabel:\ *({_QUOTED})|\|\ *+({_QUOTED}|[^|"\n]++)\ *\|
    |(?<=\w)(?:\(\(\(|\([(\[]|\[[\[(/\\]|\{{\{{|[\[({{>])\ *+
        ({_QUOTED}|[^\[\](){{}}"\n]+?)(?=\ *[/\\]?[\])}}])
    |(?<![-=.])(?:--|==|-\.)(?![-=.>]|[ox]\b)\ *+({_QUOTED}|[^|"\n]+?)(?=\ *(?:--|==|\.-))
    |\bsubgraph\ +(?:[\w-]+\ +\[({_QUOTED}|[^\]"\n]+)\]|({_QUOTED}|[^\[\s]+\ [^\[\n]+$))"""
_LABELS = {
    "flowchart": _FLOWCHART,
    "graph": _FLOWCHART,
    "sequenceDiagram": rf"""^[ \t]*+(?:(?:create\ )?(?:participant|actor)\ .*?\ as\ (.+)
        |(?:(?:loop|alt|else|opt|par|and|critical|option|break|title:?)\ |[^:\n]++:){_REST})""",
    "stateDiagram": rf"""^[ \t]*+(?:state\ +({_QUOTED})|[^:\n]++:(?!::){_REST}
        |note\ [^:\n]+\n\s*+((?s:.+?))\s*end\ note)""",
    "classDiagram": rf"^[ \t]*+(?:note\ [^\"\n]*({_QUOTED})|{_RELATION}{_REST})",
    "erDiagram": rf"^{_RELATION}\ *(.+)",
    "pie": rf"\btitle\ +(.+)|({_QUOTED})",
}
_PLAIN = re.compile(r"\w[\w ]*")


def label_spans(code: str) -> list[tuple[int, int]]:
    """Where each label stands in a code block, with its quotes. Other diagrams and code have none."""
    start = _TYPE.match(code)
    if not (start and start[1] in _LABELS):
        return []
    matches = re.compile(f"{_NO_LABEL}|{_LABELS[start[1]]}", re.M | re.X).finditer(code, start.end())
    labels = [(each.start(last), each[last].rstrip()) for each in matches if (last := each.lastindex)]
    return [(first, first + len(label)) for first, label in labels if label]


def as_label(opening: str, source: str, translation: str) -> str:
    """The translation of the label `source`, in a diagram that starts with `opening`."""
    start = _TYPE.match(opening)
    kind, text = start[1] if start else "", " ".join(translation.split())
    is_free = _LABELS.get(kind) == _FLOWCHART and not _PLAIN.fullmatch(text)
    if is_free or source.startswith('"') or kind == "erDiagram" or text == "end":
        return '"' + text.replace('"', "#quot;") + '"'
    return re.sub(r"(#\w+;)|[#;%]", lambda found: found[1] or f"#{ord(found[0])};", text)
