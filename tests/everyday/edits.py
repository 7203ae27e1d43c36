"""What people do to a protocol repo every day. Each edit takes a project and a source of chance.

An edit that finds nothing to work on raises IndexError, as `Random.choice` does.
"""

import itertools
import json
import re
import subprocess

from tests.generate.tools import ref
from tests.support import commit_all, git, write_tree

WORDS = [
    "parcel",
    "carrier",
    "label",
    "route",
    "depot",
    "sender",
    "weight",
    "seal",
    "address",
    "driver",
    "receipt",
    "crate",
    "door",
    "night",
]
VERBS = ("keeps", "MUST check", "MAY refuse", "never opens", "SHOULD weigh", "returns")
PAGE_NAMES = (
    *("index.md", "faq.md", "guide.md", "guide/index.md", "guide/01-start.md", "Größe und Form.md"),
    *("specification/draft/index.md", "specification/draft/02-depots.md", "schema.md", "translations.md"),
)
TYPE_NAMES = ("Route", "Seal", "Value", "Node", "Record", "List", "Any", "Error", "Größe", "error-code", "2D")
FIELD_NAMES = ("name", "next", "items", "type", "class", "json", "self", "$ref", "x-tag", "isOpen", "Route")

_SECTION = re.compile(r"(?ms)^(`{3,}).*?^\1$|^(?=#{1,6} )")
_FRONT_MATTER = re.compile(r"(?s)---\n.*?\n---\n|")
_PROSE = re.compile(r"(?ms)^```.*?^```$|`[^`\n]*`|\]\([^)]*\)|<[^>]*>|\{@link[^}]*\}|\b([A-Za-z][a-z]+)\b")


def sentence(chance):
    return f"The {chance.choice(WORDS)} {chance.choice(VERBS)} every {' '.join(chance.sample(WORDS, 3))}."


def translated(text, language):
    """The text with other words, in the language's script, and all else as it is."""
    first = {"ja": 0x30A2, "ko": 0xAC00, "ru": 0x430, "zh": 0x4E00}.get(language[:2])

    def word(match):
        if not match[1] or language == "en":
            return match[0]
        return "".join(chr(first + ord(each) % 32) for each in match[1]) if first else f"{match[1]}ung"

    return _PROSE.sub(word, text)


class Sections:
    """A page as its front matter and a list of sections, of which the first may have no heading."""

    def __init__(self, path):
        self.path = path
        text = path.read_text(encoding="utf-8-sig")
        self.front = _FRONT_MATTER.match(text)[0]
        text = text[len(self.front) :]
        cuts = [0, *(match.start() for match in _SECTION.finditer(text) if not match[0]), len(text)]
        self.list = [text[a:b].strip("\n") for a, b in itertools.pairwise(cuts) if text[a:b].strip()]

    def pick(self, chance):
        return chance.choice(range(len(self.list)))

    def save(self):
        self.path.write_text(self.front + "".join(f"{each}\n\n" for each in self.list)[:-1], encoding="utf-8")


def some_page(project, chance, language=None):
    """A language and the name of one of its pages. Half are sources, and few are released."""
    language = language or chance.choice([project.languages[0], chance.choice(project.languages)])
    names = project.names(language)
    unreleased = [name for name in names if not re.match(r"specification/v?[0-9]|develop/reference", name)]
    return language, chance.choice(names if chance.random() < 0.15 else unreleased)


def new_section(project, chance):
    page = chance.choice(project.names("en") or ["gone.md"])
    blocks = (
        sentence(chance),
        f"{sentence(chance)} It has {chance.randrange(99)} of `{chance.choice(FIELD_NAMES)}`.",
        f"- {sentence(chance)}\n- {sentence(chance)}",
        f"| Name | Rule |\n|---|---|\n| `{chance.choice(WORDS)}` | {sentence(chance)} |",
        f"```sh\nsend {chance.choice(WORDS)}\n```",
        f"See [the {chance.choice(WORDS)}](/{page.replace(' ', '%20')}) and [this](#{chance.choice(WORDS)}).",
        f"!!! note\n\n    {sentence(chance)}",
    )
    heading = f"{'#' * chance.choice([2, 2, 3])} {chance.choice(WORDS).title()}"
    return "\n\n".join([heading, *chance.sample(blocks, chance.randrange(4))])


def _of_sections(change):
    def edit(project, chance):
        language, name = some_page(project, chance)
        page = Sections(project.path(language, name))
        change(page, chance, lambda text: translated(text, language), project)
        page.save()
        return page.path

    edit.__name__ = change.__name__
    return edit


@_of_sections
def add_section(page, chance, say, project):
    page.list.insert(chance.randint(0, len(page.list)), say(new_section(project, chance)))


@_of_sections
def remove_section(page, chance, say, project):
    del page.list[page.pick(chance)]


@_of_sections
def empty_section(page, chance, say, project):
    index = page.pick(chance)
    page.list[index] = page.list[index].partition("\n")[0]


@_of_sections
def move_section(page, chance, say, project):
    page.list.insert(page.pick(chance), page.list.pop(page.pick(chance)))


@_of_sections
def split_section(page, chance, say, project):
    index = page.pick(chance)
    blocks = page.list[index].split("\n\n")
    blocks.insert(chance.randint(1, len(blocks)), say(f"## {chance.choice(WORDS).title()}"))
    page.list[index] = "\n\n".join(blocks)


@_of_sections
def join_sections(page, chance, say, project):
    index = page.pick(chance)
    page.list[index] = page.list[index].partition("\n\n")[2]


@_of_sections
def rename_section(page, chance, say, project):
    index = page.pick(chance)
    page.list[index] = re.sub(r"^(#+) .*", rf"\1 {say(chance.choice(WORDS).title())}", page.list[index])


@_of_sections
def reword_section(page, chance, say, project):
    index = page.pick(chance)
    text = page.list[index]
    word = chance.choice(list(re.finditer(r"\w+", text)))
    page.list[index] = text[: word.start()] + say(chance.choice(WORDS)) + text[word.end() :]


@_of_sections
def empty_page(page, chance, say, project):
    page.front = chance.choice([page.front, ""])
    del page.list[chance.randrange(2) :]


def move_section_to_another_page(project, chance):
    language, name = some_page(project, chance)
    source = Sections(project.path(language, name))
    section = source.list.pop(source.pick(chance))
    source.save()
    target = Sections(project.path(*some_page(project, chance, language)))
    target.list.append(section)
    target.save()
    return source.path, target.path


def add_page(project, chance):
    language = chance.choice(["en", *project.languages])
    text = f"# {chance.choice(WORDS).title()}\n\n{sentence(chance)}\n\n{new_section(project, chance)}\n"
    path = project.path(language, chance.choice(PAGE_NAMES))
    return write_tree(path.parent, {path.name: translated(text, language)}) / path.name


def remove_page(project, chance):
    language, name = some_page(project, chance)
    for each in chance.choice([[language], project.languages]):
        project.path(each, name).unlink(missing_ok=True)
    return language, name


def rename_page(project, chance):
    language, name = some_page(project, chance)
    new = chance.choice(PAGE_NAMES)
    for each in chance.choice([[language], project.languages]):
        if project.path(each, name).exists():
            project.path(each, new).parent.mkdir(parents=True, exist_ok=True)
            project.path(each, name).replace(project.path(each, new))
    return language, name, new


def split_page(project, chance):
    language, name = some_page(project, chance)
    page, path = Sections(project.path(language, name)), project.path(language, chance.choice(PAGE_NAMES))
    cut = page.pick(chance)
    page.list, rest = page.list[:cut], page.list[cut:]
    page.save()
    write_tree(path.parent, {path.name: "\n\n".join(rest) + "\n"})
    return page.path, path


def save_on_windows(project, chance):
    path = chance.choice([project.draft, project.path(*some_page(project, chance))])
    path.write_text(path.read_text(encoding="utf-8-sig"), encoding="utf-8-sig", newline="\r\n")
    return path


def translate_page(project, chance, language=None, name=None):
    """Brings a translation up to date, and keeps its record."""
    language = language or chance.choice(project.languages[1:])
    name = name or some_page(project, chance, "en")[1]
    path, source = project.path(language, name), Sections(project.path("en", name))
    source.path, source.front = path, Sections(path).front if path.exists() else ""
    source.list = [translated(section, language) for section in source.list]
    path.parent.mkdir(parents=True, exist_ok=True)
    source.save()
    return path


def add_or_remove_language(project, chance):
    language = chance.choice([*project.languages[1:], "ar"])
    names = project.names(language)
    for name in names:
        project.path(language, name).unlink()
    return language if names else translate_page(project, chance, language)


def add_or_remove_example(project, chance):
    folder = project.draft.with_name("examples")
    if chance.random() < 0.5:
        path = chance.choice(sorted(folder.rglob("*.json")))
        path.unlink()
        return path
    name = chance.choice(list(json.loads(project.draft.read_bytes())["$defs"]))
    document = chance.choice([{}, [], None, {"id": "a", chance.choice(FIELD_NAMES): [None]}])
    return write_tree(folder / name, {f"{chance.choice(['', 'invalid/'])}one.json": json.dumps(document)})


def some_type(chance, names, depth=0):
    """A schema that may refer to any of the names."""
    if depth > 1 or chance.random() < 0.3:
        simple = ({"type": "string"}, {"type": ["integer", "null"]}, {"enum": chance.sample(WORDS, 2)}, {})
        return chance.choice([*simple, *(ref(chance.choice(names)) for _ in simple)])
    first, second = (some_type(chance, names, depth + 1) for _ in range(2))
    return chance.choice(
        [
            {"type": "array", "items": first},
            {"type": "array", "prefixItems": [first, second]},
            {"type": "object", "additionalProperties": first},
            {"type": "object", "properties": {chance.choice(FIELD_NAMES): first}},
            {
                chance.choice(["anyOf", "oneOf"]): [
                    first,
                    {"type": "null"},
                    {"type": "array", "items": second},
                ]
            },
            {"allOf": [ref(chance.choice(names)), {"properties": {chance.choice(FIELD_NAMES): first}}]},
        ]
    )


def _of_types(change):
    def edit(project, chance):
        schema = json.loads(project.draft.read_bytes())
        types = schema["$defs"]
        said = change(types, chance)
        project.draft.write_text(json.dumps(schema, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        return said

    edit.__name__ = change.__name__
    return edit


def _some_object(types, chance):
    name = chance.choice([name for name, each in types.items() if "properties" in each])
    return name, types[name], types[name]["properties"]


def _redirect(types, old, new):
    """Puts the schema `new` where a reference to the type `old` stood."""
    text = json.dumps(types).replace(json.dumps(ref(old))[1:-1], json.dumps(new)[1:-1])
    types.update(json.loads(text))


@_of_types
def add_type(types, chance):
    name = chance.choice(TYPE_NAMES)
    types[name] = {"description": sentence(chance), **some_type(chance, [*types] or [name])}
    return name, types[name]


@_of_types
def add_recursive_type(types, chance):
    name = chance.choice(TYPE_NAMES)
    branches = [
        {"type": "null"},
        {"type": "string"},
        {"type": "array", "items": ref(name)},
        {"type": "array", "prefixItems": [{"type": "string"}, ref(name)]},
        {"type": "object", "additionalProperties": ref(name)},
        {"type": "object", "properties": {"next": ref(chance.choice([name, *types]))}},
    ]
    types[name] = {"anyOf": chance.sample(branches, chance.randint(1, 5))}
    return name, types[name]


@_of_types
def remove_type(types, chance):
    name = chance.choice(list(types))
    del types[name]
    if chance.random() < 0.9:
        _redirect(types, name, {"type": "string"})
    return name


@_of_types
def rename_type(types, chance):
    old, new = chance.choice(list(types)), chance.choice(TYPE_NAMES)
    types[new] = types.pop(old)
    _redirect(types, old, ref(new))
    return old, new


@_of_types
def add_field(types, chance):
    name, owner, fields = _some_object(types, chance)
    field = chance.choice(FIELD_NAMES)
    fields[field] = {**some_type(chance, [name, *types]), "description": sentence(chance)}
    if chance.random() < 0.2:
        owner["required"] = sorted({*owner.get("required", ()), field})
    return name, field, fields[field]


@_of_types
def remove_or_rename_field(types, chance):
    name, owner, fields = _some_object(types, chance)
    old, new = chance.choice(list(fields)), chance.choice([None, chance.choice(FIELD_NAMES)])
    removed = fields.pop(old)
    fields.update({new: removed} if new else {})
    if chance.random() < 0.8:
        owner["required"] = sorted(
            {new if each == old else each for each in owner.get("required", ())} - {None}
        )
    return name, old, new


@_of_types
def nest_or_extract_field(types, chance):
    name, _, fields = _some_object(types, chance)
    field, new = chance.choice(list(fields)), chance.choice(TYPE_NAMES)
    if new in types or chance.random() < 0.5:
        fields[field] = {"type": "object", "properties": {field: fields[field]}}
    else:
        types[new], fields[field] = fields[field], ref(new)
    return name, field


@_of_types
def reword_or_deprecate(types, chance):
    name, owner, fields = _some_object(types, chance)
    remark = chance.choice([{"description": sentence(chance)}, {"description": ""}, {"deprecated": True}])
    chance.choice([owner, *(each for each in fields.values() if isinstance(each, dict))]).update(remark)
    return name, remark


def commit(project, chance):
    commit_all(project.root)


def discard_changes(project, chance):
    git(project.root, "reset", "-q", "--hard")
    git(project.root, "clean", "-qfd")


def tag(project, chance):
    name = f"v{chance.randint(1, 3)}.{chance.randrange(4)}.0{chance.choice(['', '', '-rc.1'])}"
    if name not in git(project.root, "tag").split():
        commit_all(project.root)
        git(project.root, "tag", name)
    return name


def switch_branch(project, chance):
    commit_all(project.root)
    name = chance.choice(["main", "next", "fix"])
    git(project.root, "switch", "-q", *["-c"] * (not git(project.root, "branch", "--list", name)), name)
    return name


def merge_branch(project, chance):
    commit_all(project.root)
    name = chance.choice(git(project.root, "branch", "--format=%(refname:short)", "--list", "[mnf]*").split())
    try:
        git(project.root, "merge", "-q", "--no-edit", name)
    except subprocess.CalledProcessError:
        git(project.root, "merge", "--abort")
    return name


EDITS = (
    *(add_section, remove_section, empty_section, move_section, split_section, join_sections),
    *(rename_section, reword_section, move_section_to_another_page),
    *(add_page, remove_page, empty_page, rename_page, split_page, save_on_windows, translate_page),
    *(add_type, add_recursive_type, remove_type, rename_type),
    *(add_field, remove_or_rename_field, nest_or_extract_field, reword_or_deprecate),
    *(add_or_remove_language, add_or_remove_example),
    *(commit, discard_changes, tag, switch_branch, merge_branch),
)
