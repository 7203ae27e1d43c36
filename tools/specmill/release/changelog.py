"""Gives a release its section in the project's own changelog, in the style of the sections before it.

Lines are only inserted, with two exceptions. An Unreleased link moves on to the new tag, and a heading such
as `1.3.0 (unreleased)` is replaced by the release's.
"""

import re
from datetime import date
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from specmill.core import markdown
from specmill.core.findings import Finding, Refusal, RuleName
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.diff.render import IN_MARKDOWN, abridged, placed_sentence
from specmill.diff.sentences import shortened
from specmill.release.proposal import Proposal
from specmill.release.releases import release_settings
from specmill.repo.journal import content
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, settings_error
from specmill.repo.version import DATE, VersionName, parse_version_name, without_v

_MOST_NAMED = 3
_SUFFIXES = ("", ".md", ".markdown", ".mdx", ".txt")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_VERSION = rf"{DATE.pattern}|[0-9]+(?:\.[0-9]+)+(?:-?[a-z]+[.0-9]*|-[0-9]+(?![-0-9]))?|(?<=v)[0-9]+"
# A release's heading up to its date: `[v1.2.0](https://...)`, `Version 1.2` or `2027-03-01`.
_RELEASE = re.compile(
    rf"(?P<before>[\W_]*(?P<words>(?:[^\W\d][\w-]*:? ){{0,2}})[*_`\[]*(?:[a-z][a-z-]*[-@/])?v?)"
    rf"(?P<version>{_VERSION})(?P<closing>[*_`\]]*)(?:\((?P<url>[^\s()]*/[^\s()]*)\))?(?P<rest>.*)",
    re.IGNORECASE,
)
_MONTH = "|".join(f"{month}|{month[:3]}" for month in _MONTHS)
_DAY = r"[0-9]{1,2}(?P<ordinal>st|nd|rd|th)?"
# The date that follows it: ` - 2027-03-01` or ` (1st March, 2027)`.
_DATED = re.compile(
    rf"(?P<before>[\W_]*(?:released? )?(?:on )?)"
    r"(?P<date>[0-9]{4}(?:[-./][0-9]{1,2}){2}|(?:[0-9]{1,2}[-./]){2}[0-9]{4}|[0-9]+/[0-9]+/[0-9]+"
    rf"|(?:\w+ )?(?:{_MONTH})\b[\w, ]*[0-9]{{4}})"
    r"(?P<after>[)\]*_`]*)",
    re.IGNORECASE,
)
# The number that follows, where the date comes first: ` - 1.2.0` or ` (v1.2)`.
_NUMBERED = re.compile(r"(?P<before>[\W_]*v?)[0-9]+(?:\.[0-9]+)+(?P<after>[)\]*_`]*)")
# A paragraph that serves as a subheading: `**Added**` or `Added:`.
_SUBHEADING = re.compile(r"\*\*[^\n]*\*\*:?|[^\n]*:")
_UNRELEASED = re.compile(r"\bunreleased\b|^\W*(?:upcoming|next)(?: release| version| changes)?\W*$", re.I)
_TITLE = re.compile(r"change ?log|history|notes", re.IGNORECASE)
# A paragraph that may be meant as a release's heading.
_PLAIN_RELEASE = re.compile(r"[*_\[]*(?:version |[a-z-]+-)?v?[0-9]+(?:\.[0-9]+)+\b.{0,40}", re.IGNORECASE)
_OVERVIEW = re.compile(r"(?:table of )?contents|releases|versions", re.IGNORECASE)
_RST_UNDERLINE = re.compile(r"[\w)]\r?\n([~^])\1{3,}[ \t\r]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?s:.*?)\n\1[ \t]*$", re.MULTILINE)
_ANCHOR = re.compile(r"<a (?:name|id)=[^>]*>(?:</a>)?|\(\S+\)=")
_COMPARISON = re.compile(r"(?P<start>.*/compare/)(?P<old>[^\s>]+?)(?P<dots>\.\.\.?)(?P<new>[^\s>]+)")
_TAG_PAGE = re.compile(r".*/(?:releases/tag|tags|tree)/")


class _Block(NamedTuple):
    """A block at the top level of the changelog. `start` and `end` count lines from 0."""

    kind: str
    start: int
    end: int
    markup: str
    level: int
    """The level of a heading. It is 0 for any other block."""
    text: str
    parts: re.Match[str] | None
    """The parts of a heading that starts like a release's."""

    @property
    def version(self) -> VersionName | None:
        return parse_version_name(self.parts["version"]) if self.parts else None

    @property
    def names_a_release(self) -> bool:
        """Tells a release's heading from other ones, and from a title such as "Notes on Jobs 1.0"."""
        return bool(self.parts and not (self.parts["words"] and self.level == 1 and _TITLE.search(self.text)))

    @property
    def names_only_a_release(self) -> bool:
        """Tells whether the heading has nothing but a version, and perhaps its date."""
        if not (self.parts and self.parts["words"].lower() in ("", "version ", "release ")):
            return False
        return not self.parts["rest"].strip() or bool(_DATED.match(self.parts["rest"]))

    @property
    def is_decoration(self) -> bool:
        """Tells whether the block is only a rule, a comment or an anchor."""
        is_comment = self.text.startswith("<!--") and self.text.endswith("-->")
        return self.kind == "hr" or is_comment or bool(_ANCHOR.fullmatch(self.text))


class _Link(NamedTuple):
    """The definition of a link, as in `[1.0.0]: https://...`."""

    line: int
    url: str


class _Edit(NamedTuple):
    """Replaces the lines from `start` up to `end` with `lines`."""

    start: int
    end: int
    lines: list[str]


def updated_changelog(repo: Repo, checkout: Checkout, proposal: Proposal) -> dict[Path, bytes]:
    """Returns the changelog to write, if the settings name one."""
    name = release_settings(repo).changelog
    if not name or proposal.request.candidate:
        return {}
    path = repo.root / name
    if not path.exists():
        in_other_case = (other for other in path.parent.glob("*") if other.name.lower() == path.name.lower())
        path = next(in_other_case, path)
    path = path.resolve()
    is_inside = checkout.root in path.parents and ".git" not in path.relative_to(checkout.root).parts
    if not is_inside or path.is_dir() or path.suffix.lower() not in _SUFFIXES:
        message = f'`changelog` under [release] must name a Markdown file of this repo, and not "{name}".'
        fix = "Correct it. For a changelog in another format, remove it and let `run` write the entry."
        raise settings_error(repo.root, message, fix)
    if {DRAFT, repo.layout.settings.draft} & {*Path(name).with_suffix("").parts}:
        message = f'`changelog` under [release] names "{name}", which each release copies and freezes.'
        raise settings_error(repo.root, message, "Move it out of the draft.")
    old = (content(path) or b"").decode(errors="surrogateescape")
    bom = "\ufeff" if old.startswith("\ufeff") else ""
    new = _Changelog(path, old.removeprefix(bom)).with_release(proposal)
    return {path: (bom + new).encode(errors="surrogateescape")}


class _Changelog:
    """A parsed changelog. Each section is represented by its heading."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
        self._blocks, self._links = _parse(self._lines)
        headings = [
            block
            for block in self._blocks
            if block.level and (block.names_a_release or _UNRELEASED.search(block.text))
        ]
        # At a deeper level, "Migrating from 1.0" is part of a section, but a bare "1.0.1" is a section.
        self._sections = [
            heading
            for heading in headings
            if heading.level <= headings[0].level or heading.names_only_a_release
        ]
        releases = [section for section in self._sections if not _UNRELEASED.search(section.text)]
        versions = [release.version for release in releases if release.version]
        is_ascending = len(set(versions)) > 1 and versions == sorted(versions)
        self._is_oldest_first = is_ascending or (len(self._sections) == 2 and releases == self._sections[:1])
        self._releases = releases[::-1] if self._is_oldest_first else releases
        """The sections of the releases, newest first."""
        # An Unreleased section counts only at the top, or at the bottom of an oldest-first changelog.
        outermost = self._sections[:1] + (self._sections[-1:] if self._is_oldest_first else [])
        self._unreleased = next((section for section in outermost if section not in releases), None)

    def with_release(self, proposal: Proposal) -> str:
        """Returns the text with the release's section. Refuses if it is unclear where that belongs."""
        self._require_markdown()
        if block := self._unrecognised_block() or self._future_heading(proposal):
            message = "It is unclear whether this is an earlier release, or what the next one brings."
            fix = (
                "Head what is to come with `## Unreleased`, and the last release as `## 1.2.0 - 2027-03-01`."
            )
            raise self._refusal(message, fix, block)
        lines = list(self._lines)
        newline = next(iter(re.findall(r"\r\n?|\n", "".join(lines))), "\n")
        # From the bottom up, so that no edit moves the lines of another.
        for start, end, new in sorted(self._edits(proposal), key=lambda edit: edit.start)[::-1]:
            if start and new and not lines[start - 1].endswith(("\r", "\n")):
                lines[start - 1] += newline
            lines[start:end] = [line + newline for line in new]
        return "".join(lines)

    def _edits(self, proposal: Proposal) -> list[_Edit]:
        """Adds the changes to the release's existing section, to the Unreleased one, or to a new one."""
        unreleased = self._unreleased
        upcoming = self._body(unreleased) if unreleased else []
        # A section with only subheadings is a template, and stays for the next release.
        has_entries = any(not (block.level or block.is_decoration) for block in upcoming)
        if existing := next((section for section in self._releases if _is_for(section, proposal)), None):
            if has_entries or existing != self._releases[0]:
                message = f"This changelog has a section for {proposal.label} already, and newer entries."
                fix = "Move what belongs to this release under an Unreleased heading, or give another number."
                raise self._refusal(message, fix, existing)
            return [self._append_changes(existing, proposal)]
        heading, link_edits = self._heading(proposal)
        if unreleased and unreleased.parts:
            replacement = _Edit(unreleased.start, unreleased.end, heading)
            return [replacement, self._append_changes(unreleased, proposal), *link_edits]
        if unreleased and has_entries:
            insertion = _Edit(unreleased.end, unreleased.end, ["", *heading])
            return [insertion, self._append_changes(unreleased, proposal), *link_edits]
        line = self._line_for_new_section()
        title = [] if "".join(self._lines).strip() else ["# Changelog", ""]
        items = _list_items(proposal, self._blocks) or ["The first release."]
        return [_Edit(line, line, self._spaced(line, [*title, *heading, "", *items])), *link_edits]

    def _require_markdown(self) -> None:
        if any("\0" in line for line in self._lines):
            raise self._refusal("This changelog is not in UTF-8.", "Save it as UTF-8.")
        # A heading added at the end is found unless a block, such as a code fence, was left open.
        blocks, _ = _parse([*self._lines, "\n", "\n", "# End"])
        if not (self._releases and blocks[-1].level) and _RST_UNDERLINE.search("".join(self._lines)):
            fix = "Convert it, or remove `changelog` under [release] and let `run` write the entry."
            raise self._refusal("This changelog has headings in reStructuredText, not in Markdown.", fix)
        if not blocks[-1].level:
            raise self._refusal("This block or comment never ends.", "Close it.", blocks[-1])

    def _unrecognised_block(self) -> _Block | None:
        """Finds a block in the release's place that may be upcoming entries or an oddly styled release."""
        blocks, unreleased = self._blocks, self._unreleased
        headings = [block for block in blocks if block.level and not _OVERVIEW.fullmatch(block.text)]
        title = [first for first in headings[:1] if first.level == 1 or _TITLE.search(first.text)]
        others = [heading for heading in headings if heading not in title and heading not in self._sections]
        if not self._releases:
            plain = [
                block for block in blocks if block.kind == "paragraph" and _PLAIN_RELEASE.match(block.text)
            ]
            lists = [block for block in blocks if block.kind.endswith("_list") or block.text.startswith("|")]
            return next(iter(plain if unreleased else plain + others + lists), None)
        newest = self._releases[0]
        if self._is_oldest_first:
            suspects = (
                other for other in others if other.start > newest.start and other.level <= newest.level
            )
        elif unreleased:
            between = (other for other in others if unreleased.start < other.start < newest.start)
            suspects = (other for other in between if other.level <= unreleased.level)
        else:
            suspects = (other for other in others if other.start < newest.start)
        return next(suspects, None)

    def _future_heading(self, proposal: Proposal) -> _Block | None:
        """Returns the newest release's heading, if neither a date nor the record shows it as released."""
        previous = proposal.previous
        names = (previous.number, previous.name) if previous else ()
        released = list(filter(None, map(parse_version_name, names)))
        ahead = [
            heading
            for heading in self._releases
            if (version := heading.version)
            and all(version > old for old in released if old.is_date == version.is_date)
        ]
        parts = ahead[0].parts if ahead and ahead[0] == self._releases[0] else None
        if not parts or _DATED.match(parts["rest"]):
            return None
        # Several bare headings that are ahead of the record show that the changelog has its own numbering.
        is_alone = previous and len(ahead) == 1 and not _is_for(ahead[0], proposal)
        is_past_date = DATE.fullmatch(parts["version"]) and parts["version"] <= proposal.date
        return ahead[0] if parts["rest"].strip(" *_]") or (is_alone and not is_past_date) else None

    def _refusal(self, message: str, fix: str, block: _Block | None = None) -> Refusal:
        line = block.start + 1 if block else None
        return Refusal(Finding(RuleName.CHANGELOG_UNCLEAR, message, self._path, line, fix=fix))

    def _body(self, heading: _Block) -> list[_Block]:
        """Lists the blocks of a section, without the rules, comments and anchors that lead to the next."""
        body: list[_Block] = []
        for block in self._blocks[self._blocks.index(heading) + 1 :]:
            if block.level and (block.level <= heading.level or block in self._sections):
                break
            body.append(block)
        while body and body[-1].is_decoration:
            body.pop()
        return body

    def _line_for_new_section(self) -> int:
        if self._releases and not self._is_oldest_first:
            index = self._blocks.index(self._releases[0])
            has_anchor = index and _ANCHOR.fullmatch(self._blocks[index - 1].text)
            return self._blocks[index - 1 if has_anchor else index].start
        if last := self._releases[0] if self._releases else self._unreleased:
            return [last, *self._body(last)][-1].end
        return max((block.end for block in self._blocks), default=0)

    def _append_changes(self, section: _Block, proposal: Proposal) -> _Edit:
        """Adds the changes to a section, after what people wrote and under none of their subheadings."""
        body = self._body(section)
        last = [section, *body][-1]
        items = _list_items(proposal, [*reversed(body), *self._blocks])
        levels = [block.level for block in body if block.level]
        labels = [
            block.text for block in body if block.kind == "paragraph" and _SUBHEADING.fullmatch(block.text)
        ]
        if items and levels:
            items = [f"{'#' * min(levels)} Schema changes", "", *items]
        elif items and labels:
            items = ["**Schema changes**" if labels[0].startswith("*") else "Schema changes:", "", *items]
        continues_list = last.kind == "bullet_list" and not (levels or labels)
        spaced = self._spaced(last.end, items) if items else []
        return _Edit(last.end, last.end, spaced[1:] if continues_list else spaced)

    def _spaced(self, line: int, lines: list[str]) -> list[str]:
        """Pads the lines to insert at `line` with blank ones, where the changelog has none there."""
        before = [""] if line and self._lines[line - 1].strip() else []
        after = [""] if line < len(self._lines) and self._lines[line].strip() else []
        return [*before, *lines, *after]

    def _heading(self, proposal: Proposal) -> tuple[list[str], list[_Edit]]:
        """Renders the release's heading like an earlier one, and returns the edits to the links with it."""
        top_level = [release for release in self._releases if release.level == self._sections[0].level]
        peers = top_level or self._releases
        sample = next(iter(peers), self._unreleased)
        default = "[1.0.0] - 2000-01-01" if sample and sample.text.startswith("[") else "1.0.0 - 2000-01-01"
        parts = peers[0].parts if peers else _RELEASE.match(default)
        assert parts
        before = parts["before"]
        # "Version" belongs to the style, and a word that only some releases have does not.
        if any(parts["words"] not in peer.text for peer in peers[:3]):
            before = before.replace(parts["words"], "", 1)
        version = proposal.date if DATE.fullmatch(parts["version"]) else proposal.number
        definition = self._link_of(sample) if peers else None
        title, edits = self._linked(
            before + version + parts["closing"], parts["url"], definition, proposal.tag
        )
        if dated := _DATED.match(parts["rest"]):
            title += dated["before"] + _date_like(dated["date"], proposal.date) + dated["after"]
        elif version == proposal.date and (numbered := _NUMBERED.match(parts["rest"])):
            title += numbered["before"] + proposal.number + numbered["after"]
        if sample and "#" not in sample.markup:
            return [title, sample.markup * len(title)], edits
        return [f"{sample.markup if sample else '##'} {title}"], edits

    def _linked(
        self,
        title: str,
        inline_url: str | None,
        definition: _Link | None,
        tag: str,
    ) -> tuple[str, list[_Edit]]:
        """Links the title as the last release's is linked: inline, or through a definition.

        The edits add the new definition, and move the Unreleased link on to the new tag.
        """
        last_url = inline_url or (definition.url if definition else "")
        url = _next_url(last_url, self._releases[0], tag) if last_url else ""
        edits = []
        heading = self._unreleased
        unreleased = self._link_of(heading)
        in_heading = heading and re.search(r"\]\(([^\s()]+)\)", heading.text)
        # A heading with a number is replaced by the release's, and its link goes with it.
        if heading and in_heading and not heading.parts:
            unreleased = _Link(heading.start, in_heading[1])
        comparison = _COMPARISON.fullmatch(unreleased.url) if unreleased else None
        # Only a side with a digit is taken for a tag. A comparison of two branches stays true.
        tag_sides = [side for side in ("old", "new") if comparison and re.search("[0-9]", comparison[side])]
        if unreleased and comparison and tag_sides:
            url = url or _with_side(comparison, "new" if tag_sides[0] == "old" else "old", tag)
            moved = _with_side(comparison, tag_sides[0], tag)
            text = self._lines[unreleased.line].rstrip("\r\n").replace(unreleased.url, moved)
            edits.append(_Edit(unreleased.line, unreleased.line + 1, [text]))
        neighbour = definition or (None if in_heading else unreleased)
        if url and (inline_url or (_link_label(title) and not neighbour)):
            title += f"({url})"
        elif url and neighbour and _link_label(title):
            line = neighbour.line if definition and not self._is_oldest_first else neighbour.line + 1
            target = f"<{url}>" if "<" in self._lines[neighbour.line] else url
            edits.insert(0, _Edit(line, line, [f"[{_link_label(title)}]: {target}"]))
        elif last_url or unreleased:
            title = re.sub(r"[\[\]]", "", title)
        return title, edits

    def _link_of(self, heading: _Block | None) -> _Link | None:
        """Finds the link definition that a heading refers to."""
        return self._links.get(_link_label(heading.text).upper()) if heading else None


def _parse(lines: list[str]) -> tuple[list[_Block], dict[str, _Link]]:
    """Parses a changelog into its blocks, and its link definitions by their labels in capitals."""
    front_matter = _FRONT_MATTER.match(re.sub(r"\r\n?", "\n", "".join(lines)))
    skipped = front_matter[0].count("\n") + 1 if front_matter else 0
    blocks = [_Block("front_matter", 0, skipped, "", 0, "", None)] if skipped else []
    environment: dict[str, dict[str, dict[str, list[int]]]] = {}
    tokens = MarkdownIt("commonmark").parse("\n" * skipped + "".join(lines[skipped:]), environment)
    for token, inner in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        if token.level == 0 and token.map:
            start, end = token.map
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            kind = token.type.removesuffix("_open")
            level = int(token.tag[1]) if kind == "heading" else 0
            text = (inner if inner.type == "inline" else token).content.strip()
            parts = _RELEASE.match(text) if level else None
            blocks.append(_Block(kind, start, end, token.markup, level, text, parts))
    links = {}
    for label, definition in environment.get("references", {}).items():
        line = definition["map"][0]
        if written := re.search(r"\]:\s*<?([^\s>]+)", lines[line]):
            links[label] = _Link(line, written[1])
    return blocks, links


def _is_for(heading: _Block, proposal: Proposal) -> bool:
    """Tells whether someone has already written this heading for the release."""
    return heading.version in map(parse_version_name, (proposal.number, without_v(proposal.name)))


def _link_label(text: str) -> str:
    """Returns what stands in the first square brackets of a text, if anything."""
    return next(iter(re.findall(r"\[([^\[\]]+)\]", text)), "")


def _next_url(last_url: str, last: _Block, tag: str) -> str:
    """Derives a release's link from the last release's. It is empty if it cannot be told, as for a DOI."""
    if parts := _COMPARISON.fullmatch(last_url):
        last_version = last.parts["version"] if last.parts else ""
        # Bitbucket names the later tag first.
        if last_version in parts["old"] and last_version not in parts["new"]:
            return f"{parts['start']}{tag}{parts['dots']}{parts['old']}"
        return f"{parts['start']}{parts['new']}{parts['dots']}{tag}"
    start = _TAG_PAGE.match(last_url)
    return start[0] + tag if start else ""


def _with_side(comparison: re.Match[str], side: str, tag: str) -> str:
    """Puts the tag on the `old` or the `new` side of a comparison's URL."""
    return comparison.string[: comparison.start(side)] + tag + comparison.string[comparison.end(side) :]


def _date_like(sample: str, iso_date: str) -> str:
    """Formats a date like the sample. In `03/04/2026` the order is unknown, so that gives ISO's."""
    day = date.fromisoformat(iso_date)
    if re.fullmatch(r"[0-9]{2}\.[0-9]{2}\.[0-9]{4}", sample):
        return f"{day:%d.%m.%Y}"
    if not re.search(_MONTH, sample, re.IGNORECASE):
        return iso_date.replace("-", sample[4]) if sample[:4].isdigit() else iso_date
    ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 if day.day // 10 != 1 else 0, "th")
    is_spelled_out = any(month in sample for month in _MONTHS)
    month = _MONTHS[day.month - 1][: None if is_spelled_out else 3]
    text = re.sub(rf"\b{_DAY}\b", lambda match: f"{day.day}{ending if match['ordinal'] else ''}", sample)
    text = re.sub(_MONTH, month, text, flags=re.IGNORECASE)
    return re.sub("[0-9]{4}", str(day.year), text)


def _list_items(proposal: Proposal, nearby: list[_Block]) -> list[str]:
    """Renders an item for each change to the schema, and one for the pages, like the first list `nearby`."""
    items = []
    for change in map(abridged, proposal.report.changes):
        warning = "**Breaking:** " if change.level == "major" else ""
        items.append(f"{warning}{IN_MARKDOWN(shortened(placed_sentence(change), _MOST_NAMED))}.")
    if proposal.revised:
        pages = first_few(list(map(markdown.code_span, proposal.revised)), _MOST_NAMED)
        items.append(f"The specification changed, in {pages}.")
    if proposal.previous and not items:
        items.append("The schema has not changed." if proposal.since else "The schema was not compared.")
    bullet = next((block.markup for block in nearby if block.kind == "bullet_list"), "-")
    return [f"{bullet} {item}" for item in items]
