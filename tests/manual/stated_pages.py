"""The look-up pages that the code states. `make reference` writes them."""

import inspect
import json
from typing import Annotated, get_args, get_origin, get_type_hints

import click
import msgspec

from specmill.cli.main import main
from specmill.core.markdown import code_span
from specmill.diff.manual import rules_page
from specmill.repo.settings import (
    DiffSettings,
    DocsSettings,
    ExampleSettings,
    GenerateSettings,
    ReleaseSettings,
    RuleSettings,
    SchemaSettings,
    SiteSettings,
    Table,
    TranslationSettings,
)
from tests.support import PROJECT, write_tree

FOLDER = PROJECT / "docs/en/develop/reference"
SETTINGS = {
    "[schema]": SchemaSettings,
    "[[examples]]": ExampleSettings,
    "[docs]": DocsSettings,
    "[generate]": GenerateSettings,
    "[diff]": DiffSettings,
    "[release]": ReleaseSettings,
    "[translations]": TranslationSettings,
    "[site]": SiteSettings,
    "[[rules]]": RuleSettings,
}
NOTICE = "<!-- Generated from the code by `make reference`. Do not edit. -->"

COMMANDS_INTRODUCTION = """\
Without `-C`, specmill finds the repo from the current folder upward. `make help` lists the make targets.

| Exit status | Meaning |
|---|---|
| 0 | Fine |
| 1 | Findings: an invalid document, a stale file, a refused release, a failed gate |
| 2 | Could not run: usage, or unreadable input |

Reports go to standard output, and progress to standard error. A command that reports takes
`--format text|json|markdown|github` (`FORMAT=` in make). In JSON, each of the `findings` has a `level`,
`rule`, `message`, `path`, `line`, `pointer` and `fix`; [diff](diff-rules.md#findings) and
`translations status` have their own fields."""


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in line)} |" for line in lines)


def command_blocks(context):
    command = context.command
    yield f"## {context.command_path}"
    yield code_span(" ".join([context.command_path, *command.collect_usage_pieces(context)]))
    yield inspect.cleandoc(command.help).replace("\b\n", "")
    options = [
        each for each in command.params if isinstance(each, click.Option) and each.name != "output_format"
    ]
    records = [option.get_help_record(context) for option in options]
    if rows := [(code_span(record[0]), " ".join(record[1].split())) for record in records if record]:
        yield table(("Option", "Meaning"), rows)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from command_blocks(click.Context(command.get_command(context, name), context, name))


def settings_blocks(heading, settings):
    name = heading.strip("[]")
    rows, nested = [], []
    for field in msgspec.structs.fields(settings):
        hint = get_type_hints(settings, include_extras=True)[field.name]
        kind, meta = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        if kind in Table.__subclasses__():
            nested.append((f"[{name}.{field.encode_name}]", kind))
            continue
        if meta:
            rows.append((code_span(field.encode_name), default_of(field), meta.description))
        nested += [
            (f"[[{name}.{field.encode_name}]]", each)
            for each in get_args(kind)
            if each in Table.__subclasses__()
        ]
    yield f"## {code_span(heading)}"
    yield table(("Setting", "Default", "Meaning"), rows)
    for inner, each in nested:
        yield from settings_blocks(inner, each)


def default_of(field):
    if field.required:
        return "required"
    return "none" if field.default in (None, ()) else code_span(json.dumps(field.default))


def stated_pages():
    commands = [
        NOTICE,
        "# Commands",
        COMMANDS_INTRODUCTION,
        *command_blocks(click.Context(main, info_name="specmill")),
    ]
    settings = [
        NOTICE,
        "# Settings",
        "Settings are optional, and live in `specmill.toml` at the repo's root. The site's live in "
        "[`mkdocs.yml`](site.md#mkdocsyml).",
        *(block for heading, each in SETTINGS.items() for block in settings_blocks(heading, each)),
    ]
    return {
        "commands.md": "\n\n".join(commands) + "\n",
        "settings.md": "\n\n".join(settings) + "\n",
        "diff-rules.md": rules_page(),
    }


if __name__ == "__main__":
    write_tree(FOLDER, stated_pages())
