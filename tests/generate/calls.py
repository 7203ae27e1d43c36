"""A small protocol of remote calls, shaped like the real ones: envelopes, tagged content and a hierarchy."""

from tests.generate.tools import TEXT, record, ref

ANY_KEYS = {"type": "object", "additionalProperties": {}}
CALLS = {
    "$defs": {
        "Request": record(
            ["id", "method"], id={"type": "integer", "minimum": 1}, method=TEXT, params=ANY_KEYS
        ),
        "Call": {
            "allOf": [ref("Request"), record(["params"], method={"const": "call"}, params=ref("Params"))]
        },
        "Params": record(
            ["name"], name=TEXT | {"pattern": "^[a-z]+$"}, arguments=ANY_KEYS, _meta=ref("Meta")
        ),
        "Meta": {"type": "object"},
        "Named": record(["name"], name=TEXT, title=TEXT),
        "Tool": {"allOf": [ref("Named")], **record(["title"], description=TEXT)},
        "Result": record(_meta=ref("Meta")) | ANY_KEYS,
        "Response": record(["result"], result=ref("Result"), about=ref("Named")),
        "CallResult": record(
            ["content"],
            content={"type": "array", "items": ref("Content")},
            isError={"type": "boolean"},
            cursor={"type": ["string", "null"]},
            _meta=ref("Meta"),
        ),
        "Content": {"anyOf": [ref("Text"), ref("Image"), ref("Link"), ref("File")]},
        "Text": record(["type", "text"], type={"const": "text"}, text=TEXT),
        "Image": record(["type", "data"], type={"const": "image"}, data=TEXT),
        "Link": record(["type", "url"], type={"const": "other"}, url=TEXT),
        "File": record(
            ["type", "path", "size"], type={"const": "other"}, path=TEXT, size={"type": "integer"}
        ),
        "Entries": {"type": "object", "additionalProperties": ref("Value")},
        "Value": {"anyOf": [ref("Entries"), {"type": "array", "items": ref("Value")}, TEXT]},
        "Login": record(["kind"], kind={"enum": ["none", "key"]}, key=TEXT)
        | {"if": {"properties": {"kind": {"const": "key"}}}, "then": {"required": ["key"]}},
    }
}
