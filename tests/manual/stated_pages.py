"""Writes the manual's pages on commands, settings and diff rules from the code, for `make reference`."""

import inspect
import json
from typing import Annotated, get_args, get_origin, get_type_hints

import click
import msgspec

from specmill.cli.main import main
from specmill.core.markdown import code_span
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
from tests.manual.diff_rules_page import rules_page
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
```sh
specmill check                             # everything that a pull request must pass
specmill -C my-protocol diff --format json
specmill release --help                    # more about one command
specmill --version
```

Specmill looks for the repository from the current folder upward, or from the folder given with `-C`. The
Makefile that `init` writes has targets for the common commands. `init`, `freeze` and `errata` commit nothing.

In the translation commands, PATH is a translation or a folder of them. `diff`, `export` and `sync` also take
a source, and the first two a `schema.po`. For `new`, PATH is the file to write, a folder to fill, or a source
to start in every language.

The exit status is 0 for success, 1 for findings such as an invalid document or a refused release, and 2 for a
usage error or unreadable input.

Reports go to standard output and progress to standard error. A command that reports takes
`--format text|json|markdown|github` (`FORMAT=` in make). In JSON, each of the `findings` has a `level`,
`rule`, `message`, `path`, `line`, `pointer` and `fix`. [`diff`](diff-rules.md#findings) and
`translations status` have their own fields."""

SETTINGS_INTRODUCTION = """\
Settings live in `specmill.toml` at the repository's root, and `specmill init` writes the ones that you need.
The site's appearance is set in [`mkdocs.yml`](site.md#mkdocsyml).

```toml
[schema]
files = "schema/order.json"

[generate]
outputs = ["typescript", "python"]
```

Every table is optional. Defaults are in parentheses."""


def command_blocks(context, explained):
    """Yields the usage, summary and options of each command. A repeated option links to its explanation."""
    group = context.command
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, name)
        if isinstance(command, click.Group):
            yield from command_blocks(inner, explained)
            continue
        title = inner.command_path.removeprefix("specmill ")
        arguments = " ".join(command.collect_usage_pieces(inner)[1:])
        summary = " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())
        yield f"## {title}"
        yield f"{code_span(f'{inner.command_path} {arguments}')}: {summary}" if arguments else summary
        if items := list(option_items(inner, title, explained)):
            yield "\n".join(items)


def option_items(context, title, explained):
    for option in context.command.params:
        record = option.name != "output_format" and option.get_help_record(context)
        if not isinstance(option, click.Option) or not record:
            continue
        spelling, meaning = code_span(record[0]), " ".join(record[1].split())
        first = explained.setdefault(record, title)
        link = f"As for [{first}](#{first.replace(' ', '-')})."
        yield f"- {spelling}: {link if first != title and len(link) < len(meaning) else meaning}"


def settings_blocks(heading, settings):
    name = heading.strip("[]")
    items, nested = [], []
    for field in msgspec.structs.fields(settings):
        hint = get_type_hints(settings, include_extras=True)[field.name]
        kind, meta = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        if kind in Table.__subclasses__():
            nested.append((f"[{name}.{field.encode_name}]", kind))
            continue
        if meta:
            items.append(f"- {code_span(field.encode_name)}{default_of(field)}: {meta.description}")
        nested += [
            (f"[[{name}.{field.encode_name}]]", each)
            for each in get_args(kind)
            if each in Table.__subclasses__()
        ]
    yield f"## {code_span(heading)}"
    yield "\n".join(items)
    for inner, each in nested:
        yield from settings_blocks(inner, each)


def default_of(field):
    if field.required:
        return " (required)"
    return "" if field.default in (None, (), "") else f" ({code_span(json.dumps(field.default))})"


def stated_pages():
    commands = [
        NOTICE,
        "# Commands",
        COMMANDS_INTRODUCTION,
        *command_blocks(click.Context(main, info_name="specmill"), explained={}),
    ]
    settings = [
        NOTICE,
        "# Settings",
        SETTINGS_INTRODUCTION,
        *(block for heading, each in SETTINGS.items() for block in settings_blocks(heading, each)),
    ]
    return {
        "commands.md": "\n\n".join(commands) + "\n",
        "settings.md": "\n\n".join(settings) + "\n",
        "diff-rules.md": rules_page(),
    }


if __name__ == "__main__":
    write_tree(FOLDER, stated_pages())
