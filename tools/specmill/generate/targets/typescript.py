"""Writes `schema.ts`: the declarations, with JSDoc comments."""

import json
import re
from collections.abc import Sequence

from specmill.generate.declarations import WIDTH, TypeScript
from specmill.generate.reference import Documentation, Documenter
from specmill.generate.targets import Context
from specmill.schema.model import Node, description_of, is_deprecated, merged_keywords
from specmill.schema.values import Json

_TAGGED = (
    *("format", "contentEncoding", "contentMediaType", "pattern"),
    *("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "default"),
)
"""The keywords that are shown as JSDoc tags."""
_UNSAFE_TAG = re.compile(
    r"(?<![\w`])@(?!(?:link|see|deprecated|example|remarks|since)\b)(?=\w)|@(?=ts-|internal)"
)
"""Any other tag in a description is escaped, since one such as @ts-ignore would steer the compiler."""


def render(context: Context) -> str:
    documenter = Documenter(context.model)
    printer = TypeScript(
        context.model,
        context.settings.typescript.extra_keys,
        type_comment=lambda definition: _jsdoc(context, documenter.of_type(definition), definition.nodes),
        field_comment=lambda owner, field: _jsdoc(context, documenter.of_field(owner, field), field.nodes),
    )
    root = [context.schema.root]
    summary = _jsdoc(context, Documentation(description_of(root), (), (), ()), root, "@packageDocumentation")
    return context.fill(
        "schema.ts.jinja",
        summary="" if context.schema.root_name else summary,
        declarations=map(printer.declarations, context.model.definitions.values()),
    )


def _jsdoc(context: Context, documentation: Documentation, nodes: Sequence[Node], *more_tags: str) -> str:
    """Prints a comment with its line break, or nothing if there is nothing to say."""
    text = context.comment(documentation, "{{@link {target}}}", "{{@link {target} | {label}}}")
    text = _UNSAFE_TAG.sub(r"\\@", text)
    keywords = merged_keywords(nodes)
    tags = [_tag(keyword, keywords[keyword]) for keyword in _TAGGED if keyword in keywords]
    tags += [_tag("example", example) for example in keywords.get("examples", ())]
    if is_deprecated(nodes) and "@deprecated" not in text:
        tags.append("@deprecated")
    sections = (text, "\n".join([*tags, *more_tags]))
    lines = "\n\n".join(filter(None, sections)).replace("*/", "*\\/").splitlines()
    if len(lines) == 1 and len(lines[0]) <= WIDTH:
        return f"/** {lines[0]} */\n"
    return "".join(["/**\n", *(f" * {line}".rstrip() + "\n" for line in lines), " */\n"]) if lines else ""


def _tag(name: str, value: Json) -> str:
    is_text = isinstance(value, str) and name not in ("default", "example")
    text = value if is_text else json.dumps(value, ensure_ascii=False)
    return f"@{name} " + _UNSAFE_TAG.sub(r"\\@", text)
