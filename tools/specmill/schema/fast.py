"""The fast validator, for hot paths. Tests hold it to the verdicts of `extended`."""

import jsonschema_rs

from specmill.schema.model import Node, Schema, reference_to
from specmill.schema.patterns import PATTERN_OPTIONS
from specmill.schema.values import Json

_URI = "urn:specmill:schema"


class FastValidator:
    """Gives verdicts without reasons. A document on which a pattern hits its limit is rejected."""

    def __init__(self, schema: Schema) -> None:
        self._registry = jsonschema_rs.Registry([(_URI, schema.plain())])
        self._compiled: dict[str | int, tuple[object, jsonschema_rs.Validator]] = {}

    def accepts(self, subject: str | Node, document: Json) -> bool:
        """Whether the document is valid for a definition, given by name, or for any node of the schema."""
        key = subject if isinstance(subject, str) else id(subject)
        if key not in self._compiled:
            plain = reference_to(subject, _URI) if isinstance(subject, str) else subject.plain(_URI)
            # The subject is kept so that its id is not used again.
            self._compiled[key] = (subject, self._compile(plain))
        return self._compiled[key][1].is_valid(document)

    def _compile(self, plain: Json) -> jsonschema_rs.Validator:
        return jsonschema_rs.Draft202012Validator(
            plain, registry=self._registry, pattern_options=PATTERN_OPTIONS, offline=True
        )
