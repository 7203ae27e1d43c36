"""`[release] changelog`, on the styles that projects write."""

import pytest

from specmill.core.findings import Refusal
from specmill.docs.tree import read_tree
from specmill.release.changelog import updated_changelog
from specmill.release.proposal import Request, propose
from specmill.release.releases import list_releases
from specmill.repo.root import Repo
from tests.release.protocol import DATE, QUICK, fresh_repo, schema, settle, state
from tests.support import commit_all, git, write_tree

SETTINGS = f'{QUICK}[release]\nchangelog = "CHANGELOG.md"\n'
LINE = 'The property `"note"` was added, in `Job`.'
URL = "https://git.example/us/jobs"
TAG = f"schema-{DATE}"

# Each is the changelog after the release. «» marks what the release adds, and ‹› what it takes out.
STYLES = {
    "keep a changelog": (
        f"# Changelog\n\n## [Unreleased]\n«\n## [1.1.0] - {DATE}\n»\n### Fixed\n\n* A typo\n"
        f"«\n### Schema changes\n\n* {LINE}\n»\n## [1.0.0] - 2025-01-01\n\n- All\n\n"
        f"[unreleased]: {URL}/compare/‹v1.0.0›«{TAG}»...HEAD\n"
        f"«[1.1.0]: {URL}/releases/tag/{TAG}\n»[1.0.0]: {URL}/releases/tag/v1.0.0\n"
    ),
    "a list goes on": (
        f"## Unreleased\n«\n## v1.1.0 - {DATE}\n»\n+ A\n  b\n«+ {LINE}\n»\n## v1.0.0 - 2025-01-01\n"
    ),
    "a template stays": (
        f"## Unreleased\n\n### Added\n\n«## 1.1.0 ({DATE})\n\n- {LINE}\n\n»## 1.0.0 (2025-01-01)"
    ),
    "an inline link": (
        f"# Notes on Jobs 1.0\n\n«## [1.1.0]({URL}/compare/v1.0.0...{TAG})\n\n- {LINE}\n\n»"
        f'<a name="1.0.0"></a>\n## [1.0.0]({URL}/compare/v0.9.0...v1.0.0) [YANKED]\n'
    ),
    "a link that cannot be told": f"«## 1.1.0\n\n- {LINE}\n\n»## [1.0.0]\n\n[1.0.0]: https://doi.example/7\n",
    "setext": f"Changes\n=======\n\n«Version 1.1.0\n-------------\n\n- {LINE}\n\n»Version 1.0\n---\nAll.\n",
    "named months": f"«# 1.1.0 (3rd February, 2026)\n\n- {LINE}\n\n»# 1.0.0 (21st June, 2025) - APPROVED\n",
    "dates as names": f"---\ntitle: 1.0\n---\n«\n## {DATE}\n\n- {LINE}\n\n»## 2025-01-01\n",
    "oldest first": f"## 0.9\n\n## 1.0\n\nAll.«\n\n## 1.1.0\n\n- {LINE}\n»",
    "Unreleased after the only release": f"## 1.0.0\n\n## Unreleased\n«\n## 1.1.0\n»\n- A\n«- {LINE}\n»",
    "the date first": f"«## {DATE} - 1.1.0\n\n- {LINE}\n\n»## 2025-01-01 - 1.0.0\n",
    "bold labels": (
        f"## Unreleased\n«\n## 1.1.0\n»**Gone**\n- A\n«\n**Schema changes**\n\n- {LINE}\n»\n## 1.0.0\n"
    ),
    "the day first": f"«## 1.1.0 (03.02.2026)\n\n- {LINE}\n\n»## 1.0.0 (25.03.2025)\n",
    "the later tag first": (
        f"## [Unreleased]\n\n«## [1.1.0]\n\n- {LINE}\n\n»## [1.0.0]\n\n"
        f"[Unreleased]: {URL}/compare/HEAD..‹v1.0.0›«{TAG}»\n"
        f"«[1.1.0]: {URL}/compare/{TAG}..v1.0.0\n»[1.0.0]: {URL}/compare/v1.0.0..v0.9.0\n"
    ),
    "a fenced heading": (
        f"```\n## Unreleased\n```\n\n## Unreleased\n«\n## 1.1.0\n»"
        f"\n~~~\n## 1.0.1\n~~~\n«\n- {LINE}\n»\n## 1.0.0\n"
    ),
    "a number in advance": f"‹## 1.0.1 (unreleased)\n›«## 1.1.0\n»\n- A\n«- {LINE}\n»\n## 1.0.0\n",
    "a heading in advance": f"## 1.1.0 - 2026-02-01\n\n- A\n«- {LINE}\n»\n## 1.0.0\n",
    "no release yet": f"# Log\n\nAll of it.\n«\n## 1.1.0 - {DATE}\n\n- {LINE}\n»",
    "an inline Unreleased link": (
        f"## [Unreleased]({URL}/compare/‹v1.0.0›«{TAG}»...main)\n"
        f"«\n## [1.1.0]({URL}/compare/v1.0.0...{TAG}) - {DATE}\n»\n- A\n«- {LINE}\n»"
    ),
    "an Unreleased link to a branch": (
        f"## [Unreleased]\n«\n## 1.1.0 - {DATE}\n»\n- A\n«- {LINE}\n»\n[Unreleased]: {URL}/tree/main\n"
    ),
    "contents": f"# Log\n\n## Contents\n\n«## 1.1.0\n\n- {LINE}\n\n»## 1.0.0 - Spring\n",
    "empty": f"«# Changelog\n\n## 1.1.0 - {DATE}\n\n- {LINE}\n»",
    "windows": f"\ufeff## Unreleased\n«\n## 1.1.0\n»- Caf\udce9\n«- {LINE}\n»\n## 1.0.0\n".replace(
        "\n", "\r\n"
    ),
}


def side(marked, kept, dropped):
    """Returns the text with what stands between one pair of marks, and without what the other encloses."""
    first, *rest = marked.split(dropped[0])
    text = first + "".join(part.partition(dropped[1])[2] for part in rest)
    return text.replace(kept[0], "").replace(kept[1], "").encode(errors="surrogateescape")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Gives a changelog as a release would write it. All share one proposal, which takes the time."""
    root = fresh_repo(tmp_path_factory, tmp_path_factory.mktemp("changelog"), quick=True)
    repo = Repo(write_tree(root, {"specmill.toml": SETTINGS}))
    proposal = propose(read_tree(repo), list_releases(repo), Request(DATE), compare=True)

    def run(content):
        write_tree(root, {"CHANGELOG.md": content})
        return updated_changelog(repo, repo.checkout, proposal)[root / "CHANGELOG.md"]

    return run


@pytest.mark.parametrize("marked", STYLES.values(), ids=STYLES)
def test_the_release_follows_the_style_and_touches_no_other_byte(released, marked):
    assert released(side(marked, "‹›", "«»")) == side(marked, "«»", "‹›")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("## Unreleased\n\n```\n## 1.0.0\n", "never ends"),
        ("jobs-1.0.0 (2025-01-01)\n\n  * All\n", "unclear"),
        ("# Log\n\n## Spring 2025\n", "unclear"),
        ("# Log\n\n- 2025-01-01 Version 1.0.0 is out\n", "unclear"),
        ("## Plans, for 3.0\n\n### Talk about 1.0\n", "unclear"),
        ("## 3.0.0 (in the works)\n\n## 1.0.0\n", "unclear"),
        ("## 1.1.0 - 2026-XX-XX\n\n## 1.0.0 - 2025-01-01\n", "unclear"),
        ("## 1.0.1\n\n- A\n\n## 1.0.0\n", "unclear"),
        ("## Unreleased\n\n- A\n\n## Series one\n\n### 1.0.0\n", "unclear"),
        ("## Unveröffentlicht\n\n- A\n\n## 1.0.0\n", "unclear"),
        ("## 0.9\n\n## 1.0\n\n## trunk\n", "unclear"),
        ("News\n====\n\n1.0.0\n~~~~~\n\n- All\n", "reStructuredText"),
        ("## Unreleased\n\n- A\n\n## 1.1.0\n", "has a section"),
        ("## 1.0.0\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_changelog_that_cannot_be_followed_refuses(released, content, words):
    with pytest.raises(Refusal, match=words):
        released(content)


@pytest.mark.parametrize("name", ["NEWS.rst", "../outside.md", "docs", "docs/en/specification/draft/news.md"])
def test_the_changelog_must_be_markdown_in_the_repo(root, release, name):
    commit_all(write_tree(root, {"specmill.toml": SETTINGS.replace("CHANGELOG.md", name)}))
    before = state(root)
    assert "[settings-invalid]" in release().output
    assert state(root) == before


def test_a_missing_changelog_is_started_and_the_schemas_text_stays_text(root, release):
    draft = schema(**{"a`\n# <b>": {"type": "null"}}) | {"maxProperties": 1}
    settle(root, {"specmill.toml": SETTINGS, "schema/draft/schema.json": draft})
    assert release("--allow-breaking").exit_code == 0
    _, _, heading, _, breaking, added = git(root, "show", "HEAD:CHANGELOG.md").splitlines()
    assert heading == f"## 2.0.0 - {DATE}"
    assert breaking.startswith("- **Breaking:** ")
    assert r'``"a`\n# <b>"``' in added
