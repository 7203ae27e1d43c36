"""The one site that the browser tests read."""

from tests.site.repos import GUIDE, PAGES, SCHEMAS, SPECIFICATIONS, build, mark
from tests.support import commit_all, write_tree

# For each language: a sentence, and a word from the middle of it as a reader might type it.
SENTENCES = {
    "en": ("Each courier carries encrypted parcels.", "Encrypt"),
    "zh-CN": ("每位快递员都携带加密的包裹。", "加密"),
    "zh-TW": ("每位快遞員都攜帶上鎖的包裹。", "上鎖"),
    "ja": ("配達員は施錠された小包を運びます。", "施錠"),
    "ko": ("배달원은 암호화된소포를 나릅니다.", "소포"),
    "de": ("Jeder Bote trägt Paketverschlüsselungen.", "verschlüsselung"),
    "fr": ("Chaque coursier porte l’élément scellé.", "element"),
    "es": ("Cada mensajero lleva envíos cifrados.", "ENVIOS"),
    "ru": ("Каждый курьер несёт зашифрованную посылку.", "посылка"),
}
DIAGRAM = """# Flow

```mermaid
flowchart LR
  Sender -->|hands over a parcel| Depot -->|loads it| Courier -->|delivers it| Receiver
  style Depot fill:#eee
```

```mermaid
nonsense
```

| Code | Meaning | Remedy |
| --- | --- | --- |
| `VALIDATION_ERROR` | The parcel does not fit its description | Weigh it again, and describe it anew |
"""
DIAGRAM_WITH_A_FORM = """# Ablauf

```mermaid
%%{init: {"themeCSS": "b { color: rgb(1, 2, 3) }", "dompurifyConfig": {"ADD_TAGS": ["form", "input"]}}}%%
flowchart LR
  A["<b>Bote</b><br><form><input name=key></form><img src=nowhere><i style='position: fixed'>x</i>"] --> B
```
"""
FILLER = "\n\n".join(["1"] * 25)
LONG = {
    "en": ("Manual", "Packing", "Authentication", "Unpacking", "Set `timeout_ms` with a sealed label."),
    "de": (
        "Handbuch",
        "Packen",
        "Anmeldung",
        "Auspacken",
        "Das Etikett nennt `timeout_ms`, wie der Courier es will.",
    ),
    "zh_cn": ("手册", "打包", "认证", "拆包", "请设置 `timeout_ms` 这个字段。"),
    "ko": ("설명서", "포장", "스킬 호출", "개봉", "`timeout_ms` 값을 먼저 정합니다."),
}
MISTYPED_QUERIES = {
    "en": (
        "autentication",
        "timout_ms",
        "sealde lable",
        "timeout-ms",
        "timeoutMs",
        "sealed_label",
        "$sealde",
    ),
    "de": ("Etikett-Anmeldung", "Etikett/Anmeldnug", "Anmeldungsetikett"),
    "zh-CN": ("timeout_ms字段", "请社置", "情设置", "请置设", "认证请社置"),
    "ko": ("스킬호출", "설멍서", "정함니다"),
}
# A chapter of the draft, and a guide that says the same word more often and has it as a heading.
CHAPTERS = {
    "en": ("3. Refunds", "refund"),
    "zh-CN": ("第三章：退款", "退款"),
    "ko": ("환불", "환불"),
}
RULES = {
    "en/specification/2025-01-10": ("1 Labels", "2 Weighing", "Fees", "Storage"),
    "en/specification/draft": ("1 Sizes", "2 Labels", "3 Weighing", "Charges", "Storage"),
    "de/specification/2025-01-10": ("1 Etiketten", "2 Wiegen", "Gebühren", "Lagerung"),
    "de/specification/draft": ("1 Größen", "2 Etiketten", "3 Wiegen", "Entgelte"),
}
ARABIC = "# دليل\n\nاِسْتَخْدِم `--force` مع الأمر.\n\nThis is not translated yet.\n"


def _with_ids(title, **types):
    """Gives the types an `id` object. Those are named by numbering, so a new type shifts the names."""

    def holding(**fields):
        return {"type": "object", "properties": fields}

    ids = {name: holding(**{key: {"type": "string"} for key in keys}) for name, keys in types.items()}
    extended = {
        name: {"allOf": [holding(id=id_object), {"$ref": "#/$defs/Base"}]} for name, id_object in ids.items()
    }
    base = {"Base": holding(id={"type": "object"})}
    return holding(size={"type": "integer"}) | {"title": title, "$defs": base | extended}


SHIFTING_NAMES = {
    "schema/1.0/schema.json": _with_ids("Scan", Contact=["email"], Stock=["isin"]),
    "schema/2.0/schema.json": _with_ids("Scan", Contact=["email", "phone"], Stock=["isin"]),
    "schema/3.0/schema.json": _with_ids(
        "Image", Account=["iban"], Contact=["email", "phone"], Stock=["isin"]
    ),
}


def manual(title, first, second, third, sentence):
    sections = (first, f"{second}\n\n{sentence}", third)
    return f"# {title}\n\n" + "".join(f"## {section}\n\n{FILLER}\n\n" for section in sections)


def with_more_types(document):
    """Adds types until the reference is long enough to scroll."""
    return document | {"$defs": document["$defs"] | {f"Zone{n}": {"type": "string"} for n in range(8)}}


def build_sample(root):
    files = PAGES | SPECIFICATIONS | {"docs/en/flow.md": DIAGRAM, "docs/ar/index.md": ARABIC}
    files |= {name: with_more_types(document) for name, document in SCHEMAS.items()}
    files |= {f"docs/{folder}/manual.md": manual(*words) for folder, words in LONG.items()}
    files["schema/2025-01-10/schema.json"]["$defs"]["Stamp"] = {"type": "number"}
    for version, name in (("2025-01-10", "Van"), ("2025-06-01", "Truck"), ("draft", "Lorry")):
        types = files[f"schema/{version}/schema.json"]["$defs"]
        types[name] = {"description": "It drives.", "type": "object", "properties": {"axles": {"const": 2}}}
    files["schema/draft/schema.json"]["$defs"]["Depot"] = {
        "type": "object",
        "properties": {"gate": {"type": "object", "properties": {"width": {"type": "number"}}}},
    }
    for folder, titles in RULES.items():
        files[f"docs/{folder}/rules.md"] = "# R\n\n" + "".join(
            f"## {title}\n\n{FILLER}\n\n" for title in titles
        )
    for version, calls in (("2025-01-10", ("Ping", "Echo")), ("draft", ("Hello", "Ping"))):
        sections = (f"## {call}\n\n{FILLER}\n\n### Example\n\n{FILLER}\n\n" for call in calls)
        files[f"docs/en/specification/{version}/calls.md"] = "# Calls\n\n" + "".join(sections)
    for tag, (title, word) in CHAPTERS.items():
        folder = tag.replace("zh-CN", "zh_cn")
        files[f"docs/{folder}/specification/draft/money.md"] = f"# {title}\n\n1\n"
        files[f"docs/{folder}/sdk.md"] = f"# SDK\n\n## {word}\n\n{word} {word} {word}\n"
    files["docs/de/flow.md"] = DIAGRAM_WITH_A_FORM
    files["docs/en/quoted.md"] = "# Quoted\n\nTry `timeout_ms字段`.\n"
    files["mkdocs.yml"] = "site_name: Courier\nrepo_url: https://github.com/acme/courier\n"
    for tag, (sentence, _) in SENTENCES.items():
        files[f"docs/{tag.replace('zh-CN', 'zh_cn')}/words.md"] = f"# {tag}\n\n{sentence} `<img src=x>`\n"
    mark(write_tree(root, files), "docs/ja/guide/01-はじめに.md")
    commit_all(root)
    built = build(root, {"docs/en/guide/01-start.md": GUIDE.replace("Wait", "Pause")})
    assert {finding.rule for finding in built.findings} <= {"diagram-invalid", "site-url-unknown"}
