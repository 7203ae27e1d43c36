"""Checks the badges of a built reference against the schemas as written, without specmill's parser.

For another repo in the default layout, build its site and run `python -m tests.site.badge_check REPO`.
"""

import html
import json
import re
import sys
from pathlib import Path

ROW = re.compile(r'<tr id="([^".]+)\.([^"]+)">(.*?)</th>\s*<td>(.*?)</td>', re.S)
HEADING = re.compile(
    r'<h([23]) id="([^"]+)">(?:<span[^>]*></span>)?(\w+)<a.*?<p class="sm-marks">(.*?)</p>', re.S
)
BADGE = re.compile(r">(New|Changed) in ([^<]+)<")
WORDING = ("description", "title", "examples", "$comment")


def types_of(schema):
    return schema.get("$defs") or schema["definitions"]


def parts(schema, node):
    """Collects the node, and all that it includes by `$ref` or `allOf`."""
    if isinstance(node, dict):
        yield node
        if "$ref" in node:
            yield from parts(schema, types_of(schema)[node["$ref"].rpartition("/")[2]])
        for part in node.get("allOf", ()):
            yield from parts(schema, part)


def declarations(schema, path):
    """Finds each subschema of the field at the end of a path, and whether the field is required."""
    nodes, required = [types_of(schema)[path[0]]] if path[0] in types_of(schema) else [], False
    for name in path[1:]:
        holders = [part for node in nodes for part in parts(schema, node)]
        inner = [
            member for part in holders for member in (part.get("items"), part.get("additionalProperties"))
        ]
        holders += [part for node in inner for part in parts(schema, node)]
        nodes = [part["properties"][name] for part in holders if name in part.get("properties", ())]
        required = any(name in part.get("required", ()) for part in holders)
    return nodes, required


def meaning(schema, node, above=()):
    """Returns the node with its references inlined, and without its titles and descriptions."""
    if isinstance(node, list):
        return [meaning(schema, item, above) for item in node]
    if not isinstance(node, dict):
        return node
    keywords = {
        key: value for key, value in node.items() if not (key in WORDING and not isinstance(value, dict))
    }
    name = keywords.pop("$ref", "").rpartition("/")[2] if isinstance(keywords.get("$ref"), str) else ""
    target = meaning(schema, types_of(schema)[name], (*above, name)) if name and name not in above else {}
    return target | {key: meaning(schema, value, above) for key, value in keywords.items()}


def badges(page):
    """Reads the badges of each type, and of each field that a path of names leads to."""
    headings = HEADING.findall(page[page.index('class="sm-type"') :])
    paths = {name: (name,) for level, _, name, _ in headings if level == "2"}
    nested = {anchor: name for level, anchor, name, _ in headings if level == "3"}
    by_path = {(name,): BADGE.findall(marks) for level, _, name, marks in headings if level == "2"}
    for section, field, head, type_cell in ROW.findall(page):
        if section in paths:
            path = (*paths[section], html.unescape(field))
            by_path[path] = BADGE.findall(head)
            held = re.findall('href="#([^"]+)"', type_cell)
            if len(held) == 1 and held[0] in nested:
                paths[nested[held[0]]] = path
    return by_path


def disagreements(root):
    """Counts the badges, and lists each that is false or missing."""
    folders = sorted(path.parent for path in root.glob("schema/*/schema.json"))
    schemas = {folder.name: json.loads((folder / "schema.json").read_bytes()) for folder in folders}
    before = dict(zip(list(schemas)[1:], schemas.values(), strict=False))
    count, faults, renamed = 0, [], set()
    for version in before:
        page = (root / f"site/schema/{version}/changes/index.html").read_text(encoding="utf-8")
        for was, now in re.findall(r"The type (\w+) was renamed to (\w+)", re.sub("<[^>]*>", "", page)):
            for types in (types_of(schemas[earlier]) for earlier in schemas if earlier < version):
                types |= {now: types[was]} if was in types else {}
            renamed.add((version, now))
    for version in schemas:
        page = (root / f"site/schema/{version}/index.html").read_text(encoding="utf-8")
        for path, claims in badges(page).items():
            count += len(claims)
            for kind, name in claims:
                old, new = before[name.lower()], schemas[name.lower()]
                was, now = declarations(old, path), declarations(new, path)
                is_new = bool(now[0]) and not was[0]
                is_changed = bool(was[0]) and meaning(old, list(was)) != meaning(new, list(now))
                is_changed |= (name.lower(), *path) in renamed
                if not (is_new if kind == "New" else is_changed or not was[0]):
                    faults.append((version, path, f"{kind} in {name}"))
            if version in before and _is_new(before[version], schemas[version], path):
                faults += [] if ("New", version.title()) in claims else [(version, path, "no badge")]
    return count, faults


def _is_new(old, new, path):
    holder = declarations(old, path[:-1])[0] if path[1:] else None
    had_an_object = holder is None or any(
        "properties" in part for node in holder for part in parts(old, node)
    )
    is_same_holder = not path[2:] or not any("$ref" in node for node in holder)
    return had_an_object and is_same_holder and not declarations(old, path)[0] and declarations(new, path)[0]


if __name__ == "__main__":
    total, faults = disagreements(Path(sys.argv[1]))
    print(*faults, f"{total} badges, {len(faults)} disagreements", sep="\n")
    sys.exit(bool(faults))
