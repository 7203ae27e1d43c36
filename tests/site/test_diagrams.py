import shutil

import pytest

from specmill.docs.tree import read_tree
from specmill.repo.root import Repo
from specmill.site.npm import diagram_findings
from tests.support import write_tree

DIAGRAMS = [
    'graph LR\n  A["<b>Label</b>"] --> B',
    "sequenceDiagram\n  box Purple One\n  participant A\n  end\n  A->>B: hello",
    "---\ntitle: Lines\n---\n%% A comment\n\ngraph LR\n  A --> B\n  %% Another\n  A --->>( WRONG\n  B --> C",
    "WRONG",
    'pie\n  "a": 1\n  "b" WRONG',
    "sequenceDiagram\n  A->>B: hello\n\n  A->> WRONG\n  B->>A: bye",
]
PAGE = "# A\n\n" + "\n\n".join(f"```mermaid\n{diagram}\n```" for diagram in DIAGRAMS)


def findings(root):
    tree = read_tree(Repo(write_tree(root, {"docs/en/a.md": PAGE})))
    return diagram_findings(tree.repo, tree.sources.values())


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node and npm")
def test_a_diagram_that_does_not_parse_is_a_warning_at_its_mistake(tmp_path):
    warnings = findings(tmp_path)
    wrong = [number for number, line in enumerate(PAGE.split("\n"), 1) if "WRONG" in line]
    assert [(finding.rule, finding.level, finding.line) for finding in warnings] == [
        ("diagram-invalid", "warning", line) for line in wrong
    ]


def test_without_node_nothing_is_said_and_without_mermaid_a_notice(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert findings(tmp_path) == []
    (tmp_path / "node").touch(mode=0o755)
    assert [(finding.rule, finding.level) for finding in findings(tmp_path)] == [
        ("diagrams-unchecked", "notice")
    ]
