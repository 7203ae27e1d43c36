"""Checks each "Before" and "After" box of the built changes pages against the two schemas.

It reads the English pages as a reader does, and finds each place in the schemas by itself. Of specmill it
uses only the reading of versions, and nothing of the diff or of the reference.

For another repo, build its site and run `python -m tests.site.box_check REPO`.
"""

import html
import json
import re
import sys
from pathlib import Path

import jsonschema_rs

from specmill.repo.root import Repo
from specmill.schema.load import read_schema

KINDS = {"object", "array", "string", "number", "integer", "boolean", "null"}
PROBES = [None, True, 0, 1, 0.5, -7, 10**10, "", "a", "example", {}, []]
LIMITS = {
    "minimum": "At least",
    "maximum": "At most",
    "exclusiveMinimum": "More than",
    "exclusiveMaximum": "Less than",
    "multipleOf": "A multiple of",
    "minLength": "Length at least",
    "maxLength": "Length at most",
    "pattern": "Matches",
    "format": "Format",
    "contentEncoding": "Encoded as",
    "contentMediaType": "Media type",
    "minItems": "Number of items at least",
    "maxItems": "Number of items at most",
    "minProperties": "Number of fields at least",
    "maxProperties": "Number of fields at most",
}
FLAGS = {"uniqueItems": "No repeated items", "readOnly": "Read-only", "writeOnly": "Write-only"}
CLOSED = "No other fields are allowed"
OTHERS = ("additionalProperties", "unevaluatedProperties")
# For each rule of the diff, a test of whether the two boxes show what its sentence says.
AGREES = {
    "required-added": lambda old, new: old.required is not True and new.required is True,
    "required-removed": lambda old, new: old.required is True and new.required is not True,
    "required-property-added": lambda old, new: old.is_missing and new.required is True,
    "property-added": lambda old, new: not new.is_missing and (old.is_missing or old.says_nothing),
    "property-removed": lambda old, new: not old.is_missing and (new.is_missing or new.says_nothing),
    "object-closed": lambda old, new: CLOSED in new.limits,
    "object-opened": lambda old, new: CLOSED in old.limits,
    "deprecated": lambda old, new: new.deprecated and not old.deprecated,
}


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def tokens_of(markup):
    """Splits HTML into tokens: a one-item list for a piece of code, a string for a word or bracket."""
    matches = re.findall(r"<code>(.*?)</code>|<[^>]*>|([()]|[^\s<(),]+)", markup, re.S)
    return [word or [html.unescape(code)] for code, word in matches if code or word]


class Box:
    """Parses what one side of a comparison claims. Its type is held as a JSON Schema."""

    def __init__(self, markup):
        markup = re.sub("<summary>.*?</summary>", "", markup, flags=re.S)
        self.text = " ".join(text_of(markup).split())
        self.is_missing = self.text == "Not declared"
        self.required = True if "sm-required" in markup else False if "sm-optional" in markup else None
        self.deprecated = "sm-deprecated" in markup
        self.limits = {text_of(limit) for limit in re.findall('<p class="sm-limits">(.*?)</p>', markup, re.S)}
        self._tokens = tokens_of(re.split('<span class="sm-badge|<p class="sm-limits', markup)[0])
        self.type = None if self.is_missing else self._list()
        self.says_nothing = self.type in (True, False)

    def _list(self):
        members, keyword = [self._one()], "anyOf"
        while self._tokens and (token := self._tokens[0]) != ")":
            if token in ("or", "and"):
                keyword = "allOf" if self._tokens.pop(0) == "and" else keyword
            members.append(self._one())
        return {keyword: members} if members[1:] else members[0]

    def _one(self):
        token = self._tokens.pop(0)
        if token == "(":
            inner = self._list()
            self._tokens.pop(0)
            return inner
        if isinstance(token, str):
            self._tokens.pop(0)
            if token in ("any", "no"):
                return token == "any"
            kind, keyword = {"array": ("array", "items"), "map": ("object", OTHERS[0])}[token]
            return {"type": kind, keyword: self._one()}
        if token[0] in KINDS:
            return {"type": token[0]}
        try:
            return {"const": json.loads(token[0])}
        except ValueError:
            return {"$ref": f"#/$defs/{token[0]}"}


class Side:
    """One schema. A place in it is its `nodes`, and the `outer` subschemas that apply to the same value."""

    def __init__(self, schema, names):
        self.names = names
        self.types, self.definitions, self.root_name = schema.types, schema.definitions, schema.root_name
        self._registry = jsonschema_rs.Registry([("urn:side", schema.plain())])

    def flat(self, nodes, into_types=True):
        parts = []
        for node in filter(lambda node: isinstance(node, dict), nodes):
            name = node.get("$ref", "").removeprefix("#/$defs/")
            targets = [self.definitions[name]] if name and (into_types or name not in self.types) else []
            parts += [node, *self.flat([*targets, *node.get("allOf", ())], into_types)]
        return parts

    def unions(self, nodes, kind=None):
        """Lists each union's branches. Given a JSON type, it keeps only those that allow that type."""
        unions = [part[key] for part in self.flat(nodes) for key in ("anyOf", "oneOf") if key in part]
        allowing = (
            [branch for branch in union if not kind or kind in self.kinds([branch])] for union in unions
        )
        return list(filter(None, allowing))

    def cases(self, nodes, outer):
        """Yields each branch and outcome of a condition, at any depth, with the test that leads to it."""
        outcomes = [(branch, branch) for union in self.unions(nodes) for branch in union]
        for part in self.flat(nodes):
            outcomes += [(part.get(key, {}), part["if"]) for key in ("then", "else") if "if" in part]
            outcomes += [(node, {}) for node in part.get("dependentSchemas", {}).values()]
        for node, test in outcomes:
            yield [node], outer + nodes, test
            yield from self.cases([node], outer + nodes)

    def declared(self, nodes, name):
        return [part["properties"][name] for part in self.flat(nodes) if name in part.get("properties", ())]

    def kinds(self, nodes):
        """Returns the JSON types that `type`, listed values and unions allow."""
        kinds = set() if any(node is False for node in nodes) else set(KINDS)
        for part in self.flat(nodes):
            named = part.get("type", KINDS)
            named = {named} if isinstance(named, str) else set(named)
            kinds &= named | ({"integer"} if "number" in named else set())
            if "const" in part or "enum" in part:
                kinds &= set(map(kind_of, listed(part)))
            for key in {"anyOf", "oneOf"} & part.keys():
                kinds &= set().union(*(self.kinds([branch]) for branch in part[key]))
        return kinds

    def requires(self, nodes, outer, name):
        if any(name in part.get("required", ()) for part in self.flat(nodes + outer)):
            return True
        return any(
            all(self.requires([branch], [], name) for branch in union)
            for union in self.unions(nodes, "object")
        )

    def accepts(self, nodes):
        """Validates against subschemas of this side, or against those that a box claims."""
        plain = json.dumps([node.plain() if hasattr(node, "plain") else node for node in nodes] or [True])
        schema = {"allOf": json.loads(plain.replace('"$ref": "#/', '"$ref": "urn:side#/'))}
        return jsonschema_rs.Draft202012Validator(schema, registry=self._registry).is_valid

    def is_called(self, test, label):
        """Tells whether a label names the branch or the test: by its type, its title or its tag."""
        codes, words = [token[0] for token in label if isinstance(token, list)], " ".join(map(str, label))
        if test.get("$ref", "").removeprefix("#/$defs/") in codes or f" {test.get('title')} " in f"{words} ":
            return True
        tags = {
            f"{name} {' | '.join(json.dumps(value, ensure_ascii=False) for value in listed(member))}"
            for part in self.flat([test])
            for name, member in part.get("properties", {}).items()
        }
        return not tags.isdisjoint(codes)

    def bears_out(self, box, nodes, outer, steps):
        """Tells whether the box is true of the place that the steps lead to."""
        if not steps:
            return not box.is_missing and box.required is None and self.fits(box, nodes, outer)
        step, *rest = steps
        if isinstance(step, list):
            if step[0] in ("contains", "property"):
                key = "contains" if step[0] == "contains" else "propertyNames"
                return self.bears_out(box, [part[key] for part in self.flat(nodes) if key in part], [], rest)
            cases = list(self.cases(nodes, outer))
            named = [case for case in cases if self.is_called(case[2], step)]
            # A branch of OLD may have had another name, or none, or have been the whole type.
            verdicts = (
                self.bears_out(box, *case[:2], rest)
                for case in named or [([{}], outer + nodes), (nodes, outer), *cases]
            )
            return all(verdicts) if named and step[0] == "as" else any(verdicts)
        return any(self._through(box, nodes, outer, *reading) for reading in self._readings(step, rest))

    def _readings(self, path, rest):
        """Yields each reading of the first step of a path, since a name or a pattern may hold dots."""
        ends = [match.start() for match in re.finditer(r"[.\[]|$", path) if match.start()]
        for end in ends if path[0] == "." else [path.index("]") + 1]:
            step = path[:end]
            if step[0] == "[" or step[1:] in self.names or re.fullmatch(r"\.(\*|/.*/)", step):
                yield step, [path[end:]] * bool(path[end:]) + rest

    def _through(self, box, nodes, outer, step, rest):
        parts, name = self.flat(nodes + outer), step[1:]
        if step[0] == "[":
            index = int(step.strip("[]…") or 0)
            items = [
                [*part.get("prefixItems", ())[index:], part.get("items")][0] for part in self.flat(nodes)
            ]
            members = [item for item in items if item is not None]
            members = members or [part["unevaluatedItems"] for part in parts if "unevaluatedItems" in part]
        elif step == ".*":
            members = [part[key] for part in self.flat(nodes) for key in OTHERS if key in part]
            patterns = [
                subschema for part in parts for subschema in part.get("patternProperties", {}).values()
            ]
            if any(self.bears_out(box, [subschema], [], rest) for subschema in patterns):
                return True
        elif re.fullmatch(r"\./.*/", step):
            members = [
                part["patternProperties"][name[1:-1]]
                for part in parts
                if name[1:-1] in part.get("patternProperties", ())
            ]
            # OLD may have spelled the pattern in another way.
            if not members:
                return self._through(box, nodes, outer, ".*", rest)
        else:
            members = self.declared(nodes + outer, name)
            is_required = self.requires(nodes, outer, name)
            if box.is_missing and not rest:
                is_anywhere = members or any(
                    self.declared(case[0], name) for case in self.cases(nodes, outer)
                )
                return not (is_anywhere or is_required)
            if not rest and (members or (is_required and box.type is True)):
                return box.required in (None, is_required) and self.fits(box, members, [])
        unions = self.unions(nodes, "array" if step[0] == "[" else "object")
        # A place that names no branch must be true of all that it could be in.
        if not members and unions:
            return any(
                all(self._through(box, [subschema], outer + nodes, step, rest) for subschema in union)
                for union in unions
            )
        is_member = step[0] == "[" or step == ".*"
        return bool(members or is_member) and self.bears_out(box, members, [], rest)

    def fits(self, box, nodes, outer):
        parts = self.flat(nodes, into_types=False)
        limits = {f"{words} {part[key]}" for part in parts for key, words in LIMITS.items() if key in part}
        limits |= {words for part in parts for key, words in FLAGS.items() if part.get(key)}
        defaults = (json.dumps(part["default"], ensure_ascii=False) for part in parts if "default" in part)
        limits |= {f"Default {text if len(text) <= 200 else text[:199] + '…'}" for text in defaults}
        closing = (
            part[key] for part in parts for key in OTHERS if key in part and "patternProperties" not in part
        )
        limits |= {CLOSED for node in closing if node.is_false}
        is_deprecated = any(part.get("deprecated") for part in parts)
        return (limits, is_deprecated) == (box.limits, box.deprecated) and self.has_type(
            box.type, nodes, outer
        )

    def has_type(self, claim, nodes, outer=()):
        """Tells whether the box's type omits no valid value, and names none that the schema does not."""
        reached = self.flat([*nodes, *(node for case in self.cases(nodes, []) for node in case[0])])
        values = [*PROBES, *(value for part in reached for value in listed(part))]
        values += [*([value] for value in values), *({"key": value} for value in values)]
        is_valid, is_claimed = self.accepts([*nodes, *outer]), self.accepts([claim])
        if any(is_valid(value) and not is_claimed(value) for value in values):
            return False
        if not isinstance(claim, dict):
            return not claim or self.kinds([*nodes, *outer]) == KINDS
        members = claim.get("anyOf") or claim.get("allOf") or [claim]
        return all(self._is_written(member, reached, outer) for member in members)

    def _is_written(self, member, parts, outer):
        if not isinstance(member, dict):
            return member is False and any(part.is_false for part in parts if part)
        if "$ref" in member:
            return any(part.get("$ref") == member["$ref"] for part in parts)
        if "const" in member:
            return any(member["const"] in listed(part) for part in parts)
        if "type" not in member:
            return all(
                self._is_written(subschema, parts, outer)
                for subschema in member.get("anyOf") or member["allOf"]
            )
        for key in member.keys() - {"type"}:
            inner = [part[key] for part in parts if key in part]
            return any(
                self.has_type(member[key], nodes) for nodes in [inner, *([subschema] for subschema in inner)]
            )
        typed = [part for part in [*parts, *self.flat(outer)] if "type" in part or None in listed(part)]
        return any(member["type"] in self.kinds([{"type": part.get("type", "null")}]) for part in typed)


def listed(node):
    return [node["const"]] if "const" in node else node.get("enum", [])


def kind_of(value):
    names = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    return names.get(type(value)) or ("integer" if value == int(value) else "number")


def steps_of(place):
    """Parses a place into a type's name, then paths as strings and brackets as lists of tokens."""
    steps, depth = [], 0
    for token in tokens_of(place):
        depth -= token == ")"
        if depth:
            steps[-1].append(token)
        elif token != ")":
            steps.append([] if token == "(" else token[0])
        depth += token == "("
    name, path = re.match(r"([^.\[]*)(.*)", steps[0], re.S).groups()
    return name, [path] * bool(path) + steps[1:]


def comparisons(page):
    """Yields the section, the change's anchor, the place and the two boxes of each comparison."""
    for group, content in re.findall(r'<h2 id="([^"]*)"(.*?)(?=<h2 |</article>)', page, re.S):
        for anchor, entry in re.findall(r'"sm-change">\s*<h\d id="([^"]*)"(.*?)<dl', content, re.S):
            for comparison in entry.split('<div class="sm-comparison">')[1:]:
                places, *boxes = re.split(r'<span class="sm-quiet">(?:Before|After)</span>', comparison)
                before, after = (Box(re.sub(r"</details>\s*$", "", box)) for box in boxes)
                for place in re.findall(r'<a class="sm-place"[^>]*>(.*?)</a>', places, re.S):
                    yield group, anchor, place, before, after


def disagreements(root):
    """Counts the places with boxes, and lists each whose boxes are false or do not fit their change."""
    layout, count, faults = Repo(root.resolve()).layout, 0, []
    for path in sorted(root.glob("site/schema/*/changes/index.html")):
        page, version = path.read_text(encoding="utf-8"), path.parts[-3]
        if "sm-comparison" not in page:
            continue
        previous = re.search(r'Compared with <a href="[^"]*?([^/"]+)/"', page)[1]
        schemas = [read_schema(layout.require(name)) for name in (previous, version)]
        nodes = [node for schema in schemas for top in schema.definitions.values() for node in top.walk()]
        names = {name for node in nodes for key in ("properties", "required") for name in node.get(key, ())}
        old, new = (Side(schema, names) for schema in schemas)
        renamed = {now: was for was, now in re.findall(r"The type (\w+) was renamed to (\w+)", text_of(page))}
        for group, anchor, place, before, after in comparisons(page):
            count += 1
            name, steps = steps_of(place)
            was = old.types[renamed.get(name, name if name in old.types else old.root_name)]
            rule = max((rule for rule in AGREES if anchor.startswith(f"{rule}-")), key=len, default=None)
            verdicts = {
                f"before: {before.text}": old.bears_out(before, [was], [], steps),
                f"after: {after.text}": new.bears_out(after, [new.types[name]], [], steps),
                "the boxes do not show the change": before.text != after.text
                and group != "same"
                and (not rule or AGREES[rule](before, after)),
            }
            faults += [
                (version, anchor, text_of(place), why[:200]) for why, holds in verdicts.items() if not holds
            ]
    return count, faults


if __name__ == "__main__":
    total, faults = disagreements(Path(sys.argv[1]))
    print(*faults, f"{total} places with boxes, {len(faults)} disagreements", sep="\n")
    sys.exit(bool(faults))
