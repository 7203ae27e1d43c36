"""A page in two languages, and helpers to build and query a docs tree."""

import json

from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.translations.report import check_translations
from specmill.translations.states import page_states
from tests.support import write_tree

SOURCE = "docs/en/guide/03-architecture.md"
PAGE = "docs/ja/guide/03-設計.md"

ENGLISH = """\
# Architecture

A provider publishes skills, and a consumer finds and calls them.

## Discovery

There are three ways to find a skill. See [the concepts](02-concepts.md#roles).

- Ask the `well-known` address
- Follow a direct link to the descriptor of a skill that you already know
- Search a registry of 100 skills

## Errors {#errors}

| Code | Meaning |
|---|---|
| 404 | The skill is unknown |
| 408 | The call took too long |
| 503 | The provider is down |

```json
{"code": 404}
```

## Limits

A descriptor is at most one megabyte long.
"""

JAPANESE = """\
# 設計

プロバイダーはスキルを公開し、コンシューマーはそれを探して呼び出します。

## 発見

スキルを探す方法は三つあります。[概念](02-概念.md#役割)を参照してください。

- `well-known` アドレスに問い合わせる
- すでに知っているスキルの記述子への直接リンクをたどる
- 100 件のスキルのレジストリを検索する

## エラー {#errors}

| コード | 意味 |
|---|---|
| 404 | スキルが不明です |
| 408 | 呼び出しが長すぎました |
| 503 | プロバイダーが停止しています |

```json
{"code": 404}
```

## 制限

記述子の長さは最大で一メガバイトです。
"""

FILES = {
    SOURCE: ENGLISH,
    PAGE: JAPANESE,
    "docs/en/guide/02-concepts.md": "# Concepts\n\n## Roles\n\nThere are two roles in the protocol.\n",
    "docs/ja/guide/02-概念.md": "# 概念\n\n## 役割\n\nプロトコルには二つの役割があります。\n",
}


def edit(root, name, old, new):
    text = (root / name).read_bytes().decode()
    head, match, tail = text.rpartition(old)
    assert match, f"{old!r} is not in {name}"
    (root / name).write_bytes((head + new + tail).encode())


def line_of(root, name, text):
    lines = (root / name).read_text().splitlines()
    return max(number for number, line in enumerate(lines, 1) if text in line)


def report(specmill, *options, **where):
    return json.loads(specmill("translations", "status", "--format", "json", *options, **where).stdout)


def row_for(specmill, path=PAGE, **where):
    (row,) = (row for row in report(specmill, **where)["pages"] if row["path"] == path)
    return row


def problems_in(root, files, path=PAGE):
    """The level, rule and line of each problem of one translation, after writing `files`."""
    tree = read_tree(Repo(write_tree(root, files)))
    (row,) = (row for row in page_states(tree) if row.page and row.page.path == root / path)
    return [(finding.level, finding.rule, finding.line) for finding in row.findings]


def checked(root):
    """The findings of `check` in the docs."""
    return list(check_translations(read_tree(Repo(root, saves_cache=False))))
