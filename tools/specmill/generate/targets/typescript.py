"""Writes `schema.ts`: the declarations, with JSDoc comments."""

import json
import re
from collections.abc import Sequence

from specmill.generate.declarations import WIDTH, Commenter, TypeScript
from specmill.generate.reference import RemarkFinder, Remarks
from specmill.generate.shapes import Field, Object, Shape, TypedModel, description_of, is_deprecated, said_by
from specmill.generate.targets.rendering import Material, comment_text
from specmill.schema.model import Node
from specmill.schema.values import Json

_TAGGED = ["format", "contentEncoding", "contentMediaType", "pattern"]
_TAGGED += ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"]
_TAGGED += ["minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "default"]
# Other tags, such as @ts-ignore and @internal, would steer the compiler.
_STEERING_TAG = re.compile(
    r"(?<![\w`])@(?!(?:link|see|deprecated|example|remarks|since)\b)(?=\w)|@(?=ts-|internal)"
)


def render(material: Material) -> str:
    model, root = material.model, material.schema.root
    comments = _JsDoc(model)
    printer = TypeScript(model, comments, material.settings.typescript.extra_keys)
    declarations = [printer.declarations(definition) for definition in model.definitions.values()]
    summary = ""
    if not material.schema.root_name:
        summary = comments.block(Remarks(description_of([root])), [root], "@packageDocumentation")
    return material.fill("schema.ts.jinja", summary=summary, declarations=declarations)


class _JsDoc(Commenter):
    def __init__(self, model: TypedModel) -> None:
        self._schema = model.schema
        self._remarks = RemarkFinder(model)

    def on_type(self, nodes: Sequence[Node], shape: Shape) -> str:
        return self.block(self._remarks.of_type(nodes, shape), nodes)

    def on_field(self, owner: Object, field: Field) -> str:
        return self.block(self._remarks.of_field(owner, field), field.nodes)

    def block(self, remarks: Remarks, nodes: Sequence[Node], *tags: str) -> str:
        text, said = self._text(remarks), said_by(nodes)
        notes = [f"@{key} {_shown(said[key], key != 'default')}" for key in _TAGGED if key in said]
        notes += [f"@example {_shown(example, False)}" for example in said.get("examples", ())]
        if is_deprecated(nodes) and "@deprecated" not in text:
            notes.append("@deprecated")
        sections = (text, "\n".join([*notes, *tags]))
        lines = "\n\n".join(filter(None, sections)).replace("*/", "*\\/").splitlines()
        if len(lines) == 1 and len(lines[0]) <= WIDTH:
            return f"/** {lines[0]} */\n"
        return "".join(["/**\n", *(f" * {line}".rstrip() + "\n" for line in lines), " */\n"]) if lines else ""

    def _text(self, remarks: Remarks) -> str:
        return _STEERING_TAG.sub(r"\\@", comment_text(remarks, self._schema, _link))


def _link(target: str | None, label: str) -> str:
    if not target:
        return label
    return f"{{@link {target}}}" if label == target else f"{{@link {target} | {label}}}"


def _shown(value: Json, bare_text: bool) -> str:
    text = value if bare_text and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _STEERING_TAG.sub(r"\\@", text)
