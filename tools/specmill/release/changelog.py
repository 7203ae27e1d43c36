"""Gives a release its section in the project's own changelog, in the style of the sections before it.

It only inserts lines. The two exceptions are an Unreleased link, which moves on to the new tag, and a
heading such as `1.3.0 (unreleased)`, which gives way to the release's.
"""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from specmill.core import markdown
from specmill.core.findings import Finding, Refusal, SpecmillError
from specmill.core.git import Checkout
from specmill.core.phrases import first_few
from specmill.diff.render import IN_MARKDOWN, abridged, placed_sentence
from specmill.diff.rules import shortened
from specmill.release.proposal import ProposedRelease
from specmill.repo.journal import content
from specmill.repo.root import Repo
from specmill.repo.settings import DRAFT, SETTINGS_FILE, ReleaseSettings, read_table
from specmill.repo.version import DATE, parse_version_name, without_v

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
# What follows that: ` - 2027-03-01` or ` (1st March, 2027)`.
_DATED = re.compile(
    rf"(?P<before>[\W_]*(?:released? )?(?:on )?)"
    r"(?P<date>[0-9]{4}(?:[-./][0-9]{1,2}){2}|(?:[0-9]{1,2}[-./]){2}[0-9]{4}|[0-9]+/[0-9]+/[0-9]+"
    rf"|(?:\w+ )?(?:{_MONTH})\b[\w, ]*[0-9]{{4}})"
    r"(?P<after>[)\]*_`]*)",
    re.IGNORECASE,
)
# What follows a date that comes first: ` - 1.2.0` or ` (v1.2)`.
_NUMBERED = re.compile(r"(?P<before>[\W_]*v?)[0-9]+(?:\.[0-9]+)+(?P<after>[)\]*_`]*)")
_LABEL = re.compile(r"\*\*[^\n]*\*\*:?|[^\n]*:")
_UNRELEASED = re.compile(r"\bunreleased\b|^\W*(?:upcoming|next)(?: release| version| changes)?\W*$", re.I)
_TITLE = re.compile(r"change ?log|history|notes", re.IGNORECASE)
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
    """That of a heading, and 0 for anything else."""
    text: str


class _Link(NamedTuple):
    """The definition of a link, as in `[1.0.0]: https://...`."""

    line: int
    url: str


class _Edit(NamedTuple):
    """Puts `lines` in the place of the old ones from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


def updated_changelog(repo: Repo, checkout: Checkout, proposal: ProposedRelease) -> dict[Path, bytes]:
    """The changelog to write, if the settings name one."""
    name = read_table(repo.root, "release", ReleaseSettings).changelog
    if not name or proposal.is_candidate:
        return {}
    path = repo.root / name
    if not path.exists():
        alike = (each for each in path.parent.glob("*") if each.name.lower() == path.name.lower())
        path = next(alike, path)
    path = path.resolve()
    is_inside = checkout.root in path.parents and ".git" not in path.relative_to(checkout.root).parts
    if not is_inside or path.is_dir() or path.suffix.lower() not in _SUFFIXES:
        message = f'`changelog` under [release] must name a Markdown file of this repo, and not "{name}".'
        fix = "Correct it. For a changelog in another format, remove it and let `run` write the entry."
        raise SpecmillError(Finding("settings-invalid", message, repo.root / SETTINGS_FILE, fix=fix))
    if {DRAFT, repo.layout.settings.draft} & {*Path(name).with_suffix("").parts}:
        message = f'`changelog` under [release] names "{name}", which each release copies and freezes.'
        fix = "Move it out of the draft."
        raise SpecmillError(Finding("settings-invalid", message, repo.root / SETTINGS_FILE, fix=fix))
    old = (content(path) or b"").decode(errors="surrogateescape")
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    new = _Changelog(path, old.removeprefix(mark)).with_release(proposal)
    return {path: (mark + new).encode(errors="surrogateescape")}


class _Changelog:
    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
        self._newline: str = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
        self._blocks, self._links = _parse(self._lines)
        headings = [block for block in self._blocks if block.level]
        named = [each for each in headings if _names_a_release(each) or _UNRELEASED.search(each.text)]
        # Further down, "Migrating from 1.0" is part of a section, and a bare "1.0.1" is a section.
        self._sections = [each for each in named if each.level <= named[0].level or _is_bare(each)]
        self._releases = [each for each in self._sections if not _UNRELEASED.search(each.text)]
        order = list(filter(None, (parse_version_name(_version_of(each)) for each in self._releases)))
        self._is_oldest_first = len(set(order)) > 1 and order == sorted(order)
        self._is_oldest_first |= len(self._sections) == 2 and self._releases == self._sections[:1]
        if self._is_oldest_first:
            self._releases.reverse()
        outermost = self._sections[:1] + self._sections[-1:] * self._is_oldest_first
        self._unreleased = next((each for each in outermost if each not in self._releases), None)

    def with_release(self, proposal: ProposedRelease) -> str:
        self._require_markdown()
        if block := self._unread() or self._announced(proposal):
            message = "It is unclear whether this is an earlier release, or what the next one brings."
            fix = (
                "Head what is to come with `## Unreleased`, and the last release as `## 1.2.0 - 2027-03-01`."
            )
            raise self._refusal(message, fix, block.start + 1)
        lines = list(self._lines)
        # From the bottom up, so that no edit moves the lines of another.
        for start, end, new in sorted(self._edits(proposal), key=lambda edit: edit.start)[::-1]:
            if start and new and not lines[start - 1].endswith(("\r", "\n")):
                lines[start - 1] += self._newline
            lines[start:end] = [line + self._newline for line in new]
        return "".join(lines)

    def _edits(self, proposal: ProposedRelease) -> Iterator[_Edit]:
        unreleased = self._unreleased
        is_filled = bool(unreleased and self._written(unreleased))
        if own := next((each for each in self._releases if _is_of(each, proposal)), None):
            if is_filled or own != self._releases[0]:
                message = f"This changelog has a section for {proposal.label} already, and newer entries."
                fix = "Move what belongs to this release under an Unreleased heading, or give another number."
                raise self._refusal(message, fix, own.start + 1)
            yield self._addition(own, proposal)
            return
        heading, link_edits = self._heading(proposal)
        if unreleased and _RELEASE.match(unreleased.text):
            yield _Edit(unreleased.start, unreleased.end, heading)
            yield self._addition(unreleased, proposal)
        elif unreleased and is_filled:
            yield _Edit(unreleased.end, unreleased.end, ["", *heading])
            yield self._addition(unreleased, proposal)
        else:
            at = self._place_of_section()
            title = [] if "".join(self._lines).strip() else ["# Changelog", ""]
            items = _items(proposal, self._bullet(self._blocks)) or ["The first release."]
            yield _Edit(at, at, self._spaced(at, [*title, *heading, "", *items]))
        yield from link_edits

    def _require_markdown(self) -> None:
        if any("\0" in line for line in self._lines):
            raise self._refusal("This changelog is not in UTF-8.", "Save it as UTF-8.")
        blocks, _ = _parse([*self._lines, "\n", "\n", "# End"])
        if not (self._releases and blocks[-1].level) and _RST_UNDERLINE.search("".join(self._lines)):
            fix = "Convert it, or remove `changelog` under [release] and let `run` write the entry."
            raise self._refusal("This changelog has headings in reStructuredText, not in Markdown.", fix)
        if not blocks[-1].level:
            raise self._refusal("This block or comment never ends.", "Close it.", blocks[-1].start + 1)

    def _unread(self) -> _Block | None:
        """What lies where the release belongs, and may be entries to come or releases in an unknown style."""
        blocks, unreleased = self._blocks, self._unreleased
        headings = [each for each in blocks if each.level and not _OVERVIEW.fullmatch(each.text)]
        title = [each for each in headings[:1] if each.level == 1 or _TITLE.search(each.text)]
        others = [each for each in headings if each not in title and each not in self._sections]
        if not self._releases:
            plain = [each for each in blocks if each.kind == "paragraph" and _PLAIN_RELEASE.match(each.text)]
            lists = [each for each in blocks if each.kind.endswith("_list") or each.text.startswith("|")]
            return next(iter(plain if unreleased else plain + others + lists), None)
        newest = self._releases[0]
        if self._is_oldest_first:
            found = (each for each in others if each.start > newest.start and each.level <= newest.level)
        elif unreleased:
            between = (each for each in others if unreleased.start < each.start < newest.start)
            found = (each for each in between if each.level <= unreleased.level)
        else:
            found = (each for each in others if each.start < newest.start)
        return next(found, None)

    def _announced(self, proposal: ProposedRelease) -> _Block | None:
        """The newest release's heading, if neither a date nor the record shows that it has been released."""
        last = proposal.previous
        known = [each for each in map(parse_version_name, (last.number, last.name) if last else ()) if each]
        ahead = [
            heading
            for heading in self._releases
            if (own := parse_version_name(_version_of(heading)))
            and all(own > each for each in known if each.is_date == own.is_date)
        ]
        parts = _RELEASE.match(ahead[0].text) if ahead and ahead[0] == self._releases[0] else None
        if not parts or _DATED.match(parts["rest"]):
            return None
        # Several bare headings that are ahead show a numbering of the changelog's own.
        is_alone = last and len(ahead) == 1 and not _is_of(ahead[0], proposal)
        is_day = DATE.fullmatch(parts["version"]) and parts["version"] <= proposal.date
        return ahead[0] if parts["rest"].strip(" *_]") or (is_alone and not is_day) else None

    def _refusal(self, message: str, fix: str, line: int | None = None) -> Refusal:
        return Refusal(Finding("changelog-unclear", message, self._path, line, fix=fix))

    def _body(self, heading: _Block) -> list[_Block]:
        """The blocks of a section, without the rules, comments and anchors that lead to the next."""
        body: list[_Block] = []
        for block in self._blocks[self._blocks.index(heading) + 1 :]:
            if 0 < block.level <= heading.level or (block.level and block in self._sections):
                break
            body.append(block)
        while body and _is_decoration(body[-1]):
            body.pop()
        return body

    def _written(self, heading: _Block) -> list[_Block]:
        """Empty for a section that is only a template of subheadings."""
        return [block for block in self._body(heading) if not (block.level or _is_decoration(block))]

    def _place_of_section(self) -> int:
        if self._releases and not self._is_oldest_first:
            index = self._blocks.index(self._releases[0])
            is_anchored = index and _ANCHOR.fullmatch(self._blocks[index - 1].text)
            return self._blocks[index - 1 if is_anchored else index].start
        last = self._releases[0] if self._releases else self._unreleased
        return [last, *self._body(last)][-1].end if last else max((0, *(each.end for each in self._blocks)))

    def _addition(self, section: _Block, proposal: ProposedRelease) -> _Edit:
        """The lines for the changes, after what people wrote and under none of their subheadings."""
        body = self._body(section)
        last = [section, *body][-1]
        items = _items(proposal, self._bullet([*reversed(body), *self._blocks]))
        levels = [block.level for block in body if block.level]
        if items and levels:
            items = [f"{'#' * min(levels)} Schema changes", "", *items]
        labels = [block.text for block in body if block.kind == "paragraph" and _LABEL.fullmatch(block.text)]
        if items and labels and not levels:
            items = ["**Schema changes**" if labels[0].startswith("*") else "Schema changes:", "", *items]
        is_continued = last.kind == "bullet_list" and not (levels or labels)
        spaced = self._spaced(last.end, items) if items else []
        return _Edit(last.end, last.end, spaced[1:] if is_continued else spaced)

    def _bullet(self, blocks: list[_Block]) -> str:
        return next((block.markup for block in blocks if block.kind == "bullet_list"), "-")

    def _spaced(self, at: int, lines: list[str]) -> list[str]:
        """The lines with a blank one before and after, where the changelog has none there."""
        before, after = ("".join(each).strip() for each in (self._lines[:at][-1:], self._lines[at : at + 1]))
        return [*[""] * bool(before), *lines, *[""] * bool(after)]

    def _heading(self, proposal: ProposedRelease) -> tuple[list[str], list[_Edit]]:
        """The lines of the release's heading, and the edits to the link definitions."""
        peers = [each for each in self._releases if each.level == self._sections[0].level] or self._releases
        model = next(iter(peers), self._unreleased)
        default = "[1.0.0] - 2000-01-01" if model and model.text.startswith("[") else "1.0.0 - 2000-01-01"
        parts = _RELEASE.match(peers[0].text if peers else default)
        assert parts
        before = parts["before"]
        # "Version" belongs to the style, and a word that only some releases have does not.
        if any(parts["words"] not in each.text for each in peers[:_MOST_NAMED]):
            before = before.replace(parts["words"], "", 1)
        version = proposal.date if DATE.fullmatch(parts["version"]) else proposal.number
        title = before + version + parts["closing"]
        title, edits = self._linked(
            title, parts["url"], self._link_of(model) if peers else None, proposal.tag
        )
        if dated := _DATED.match(parts["rest"]):
            title += dated["before"] + _date_like(dated["date"], proposal.date) + dated["after"]
        elif version == proposal.date and (numbered := _NUMBERED.match(parts["rest"])):
            title += numbered["before"] + proposal.number + numbered["after"]
        if model and "#" not in model.markup:
            return [title, model.markup * len(title)], edits
        return [f"{model.markup if model else '##'} {title}"], edits

    def _linked(
        self, title: str, inline: str | None, defined: _Link | None, tag: str
    ) -> tuple[str, list[_Edit]]:
        """Links the title as the last release's is: by an address `inline`, or by one `defined` elsewhere."""
        last_url = inline or (defined.url if defined else "")
        url, edits = _next_url(last_url, _version_of(self._releases[0]), tag) if last_url else "", []
        unreleased = self._link_of(self._unreleased)
        in_heading = self._unreleased and re.search(r"\]\(([^\s()]+)\)", self._unreleased.text)
        # A heading with a number gives way to the release's, and its link goes with it.
        if self._unreleased and in_heading and not _RELEASE.match(self._unreleased.text):
            unreleased = _Link(self._unreleased.start, in_heading[1])
        parts = _COMPARISON.fullmatch(unreleased.url) if unreleased else None
        # A comparison of two branches stays true.
        tagged = [side for side in ("old", "new") if parts and re.search("[0-9]", parts[side])]
        if unreleased and parts and tagged:
            url = url or _with_side(parts, "new" if tagged[0] == "old" else "old", tag)
            moved = _with_side(parts, tagged[0], tag)
            line = self._lines[unreleased.line].rstrip("\r\n").replace(unreleased.url, moved)
            edits.append(_Edit(unreleased.line, unreleased.line + 1, [line]))
        neighbour = defined or (None if in_heading else unreleased)
        if url and (inline or (_label(title) and not neighbour)):
            title += f"({url})"
        elif url and neighbour and _label(title):
            at = neighbour.line + (not defined or self._is_oldest_first)
            target = f"<{url}>" if "<" in self._lines[neighbour.line] else url
            edits.insert(0, _Edit(at, at, [f"[{_label(title)}]: {target}"]))
        elif last_url or unreleased:
            title = re.sub(r"[\[\]]", "", title)
        return title, edits

    def _link_of(self, heading: _Block | None) -> _Link | None:
        return self._links.get(_label(heading.text).upper()) if heading else None


def _parse(lines: list[str]) -> tuple[list[_Block], dict[str, _Link]]:
    """The blocks, and the link definitions by their labels in capitals."""
    text = re.sub(r"\r\n?", "\n", "".join(lines))
    front_matter = _FRONT_MATTER.match(text)
    skipped = front_matter[0].count("\n") + 1 if front_matter else 0
    blocks = [_Block("front_matter", 0, skipped, "", 0, "")] if skipped else []
    found: dict[str, dict[str, dict[str, list[int]]]] = {}
    tokens = MarkdownIt("commonmark").parse("\n" * skipped + "".join(lines[skipped:]), found)
    for token, inner in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        if token.level == 0 and token.map:
            start, end = token.map
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            kind = token.type.removesuffix("_open")
            level = int(token.tag[1]) if kind == "heading" else 0
            words = inner.content if inner.type == "inline" else token.content
            blocks.append(_Block(kind, start, end, token.markup, level, words.strip()))
    links = {}
    for label, definition in found.get("references", {}).items():
        line = definition["map"][0]
        if written := re.search(r"\]:\s*<?([^\s>]+)", lines[line]):
            links[label] = _Link(line, written[1])
    return blocks, links


def _names_a_release(heading: _Block) -> bool:
    parts = _RELEASE.match(heading.text)
    return bool(parts and not (parts["words"] and heading.level == 1 and _TITLE.search(heading.text)))


def _is_bare(heading: _Block) -> bool:
    parts = _RELEASE.match(heading.text)
    is_alone = parts and (not parts["rest"].strip() or _DATED.match(parts["rest"]))
    return bool(parts and is_alone and parts["words"].lower() in ("", "version ", "release "))


def _is_decoration(block: _Block) -> bool:
    is_comment = block.text.startswith("<!--") and block.text.endswith("-->")
    return block.kind == "hr" or is_comment or bool(_ANCHOR.fullmatch(block.text))


def _version_of(heading: _Block) -> str:
    parts = _RELEASE.match(heading.text)
    return parts["version"] if parts else ""


def _is_of(heading: _Block, proposal: ProposedRelease) -> bool:
    """Whether someone has written the release's heading already."""
    names = (proposal.number, without_v(proposal.name))
    return parse_version_name(_version_of(heading)) in map(parse_version_name, names)


def _label(text: str) -> str:
    return next(iter(re.findall(r"\[([^\[\]]+)\]", text)), "")


def _next_url(url: str, last_version: str, tag: str) -> str:
    """The link of a release, given that of the one before. Empty where it cannot be told, as for a DOI."""
    if parts := _COMPARISON.fullmatch(url):
        # Bitbucket names the later tag first.
        if last_version in parts["old"] and last_version not in parts["new"]:
            return f"{parts['start']}{tag}{parts['dots']}{parts['old']}"
        return f"{parts['start']}{parts['new']}{parts['dots']}{tag}"
    start = _TAG_PAGE.match(url)
    return start[0] + tag if start else ""


def _with_side(comparison: re.Match[str], side: str, tag: str) -> str:
    return comparison.string[: comparison.start(side)] + tag + comparison.string[comparison.end(side) :]


def _date_like(model: str, iso_date: str) -> str:
    """The date as the model spells its own. In `03/04/2026` the order is unknown, so that gives ISO's."""
    day = date.fromisoformat(iso_date)
    if re.fullmatch(r"[0-9]{2}\.[0-9]{2}\.[0-9]{4}", model):
        return f"{day:%d.%m.%Y}"
    if not re.search(_MONTH, model, re.IGNORECASE):
        return iso_date.replace("-", model[4]) if model[:4].isdigit() else iso_date
    ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 if day.day // 10 != 1 else 0, "th")
    is_spelled_out = any(month in model for month in _MONTHS)
    model = re.sub(rf"\b{_DAY}\b", lambda found: f"{day.day}{ending if found['ordinal'] else ''}", model)
    model = re.sub(
        _MONTH, _MONTHS[day.month - 1][: None if is_spelled_out else 3], model, flags=re.IGNORECASE
    )
    return re.sub("[0-9]{4}", str(day.year), model)


def _items(proposal: ProposedRelease, bullet: str) -> list[str]:
    """One line for each change to the schema, and one for the pages."""
    items = []
    for change in map(abridged, proposal.report.changes):
        warning = "**Breaking:** " if change.level == "major" else ""
        items.append(f"{warning}{IN_MARKDOWN(shortened(placed_sentence(change), _MOST_NAMED))}.")
    if proposal.revised:
        pages = first_few(list(map(markdown.code_span, proposal.revised)), _MOST_NAMED)
        items.append(f"The specification changed, in {pages}.")
    if proposal.previous and not items:
        items.append("The schema has not changed." if proposal.since else "The schema was not compared.")
    return [f"{bullet} {item}" for item in items]
