"""Plants faults in real translations, and counts those that are found and the findings on untouched pages.

The planting reads Markdown with patterns of its own, so that it shares no blind spot with the checks.
"""

import random
import re
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from specmill.adoption.docs_layouts import guess_docs
from specmill.core.files import digest
from specmill.docs.page import read_outline
from specmill.docs.sections import compare_sections, doubtful_pairs, match_sections
from specmill.docs.tree import read_tree
from specmill.repo.mkdocs_yml import read_mkdocs_yml
from specmill.repo.root import Repo
from specmill.translations.inspector import inspector_of
from tests.bench import measure

FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
FENCE = re.compile(r"^ *(`{3,})([^\n]*)\n(.*?)^ *\1 *$", re.M | re.S)
HIDDEN = re.compile(r"<!--.*?-->|^\{[*!].*?$|\{ ?#[^}\n]*\}|^ *\d+\. ", re.M | re.S)
CODE = re.compile(r"`([^`\n]+)`")
URL = re.compile(r"https?://[A-Za-z0-9./_#?=%-]*[A-Za-z0-9/]")
NOT_PROSE = re.compile(rf"{CODE.pattern}|\]\([^)]*\)|<[^>]*>|{URL.pattern}")
NUMBER = re.compile(r"(?<![A-Za-z0-9_])[0-9]+(?![A-Za-z0-9_])")
KEYWORD = re.compile(r"(?<![A-Z])(?:MUST NOT|SHOULD NOT|MUST|SHOULD|MAY)(?![A-Z])")
PARAGRAPH = re.compile(r"(?<=\n\n)(?![-+|#<{!/:>\0 ]|\* |\d+\. )(?:[^\n]+\n)+(?=\n|\Z)")
HEADING = re.compile(r"^#+ .*\n", re.M)
SCRIPTS = {"ja": "Jpan", "ko": "Kore", "ru": "Cyrl", "zh": "Hani"}


def blanked(text, *patterns):
    """The text at its full length, with what the patterns match made invisible."""
    for pattern in (FRONT_MATTER, FENCE, HIDDEN, *patterns):
        text = pattern.sub(lambda match: re.sub(".", "\0", match[0]), text)
    return text


def paragraphs(text):
    return list(PARAGRAPH.finditer(blanked(text)))


def sections(text):
    """The start of each heading, the start of its body, and its end."""
    headings = list(HEADING.finditer(blanked(text)))
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    return [(heading.start(), heading.end(), end) for heading, end in zip(headings, ends, strict=False)]


def faults(text, source, foreign, chance):
    """Every fault that the page can be given: its kind, the span to replace, and the new text. `foreign`
    has the same page in other scripts, by kind of fault."""
    in_source = set(NUMBER.findall(blanked(source, NOT_PROSE)))
    for match in NUMBER.finditer(blanked(text, NOT_PROSE)):
        if match[0] in in_source:
            yield "A number is changed", match.span(), str(int(match[0]) + chance.randint(1, 9))
            if int(match[0]) > 12:
                yield "A number over 12 is lost", match.span(), ""
    for match in CODE.finditer(blanked(text)):
        if match[0] in source:
            yield "Inline code is changed", match.span(1), f"{match[1][:-1]}_x"
            yield "Inline code is lost", match.span(), ""
    for match in URL.finditer(blanked(text, CODE)):
        if match[0] in source:
            yield "A web address is changed", match.span(), f"{match[0]}/old"
    for match in KEYWORD.finditer(blanked(text, NOT_PROSE)):
        yield "A requirement word is changed", match.span(), "MUST" if match[0] == "MAY" else "MAY"
        yield "A requirement word is lost", match.span(), ""
    for fence in FENCE.finditer(text):
        values = re.compile(r'\w(?=":)|(?<=: )(?:\d+|true|false)').finditer(text, *fence.span(3))
        for match in values if fence[2].lower().startswith("json") else ():
            other = {"true": "false", "false": "true"}.get(match[0], f"{match[0]}0")
            yield "A key, number or boolean in JSON is changed", match.span(), other
    yield from paragraph_faults(text, source, foreign)


def paragraph_faults(text, source, foreign):
    own = paragraphs(text)
    for match in own:
        yield "A paragraph is lost", match.span(), ""
    for _, start, end in sections(text):
        inside = [match.span() for match in own if start <= match.start() < end]
        if sum(len(text[slice(*span)].encode()) for span in inside) > max(
            200, len(text[start:end].encode()) / 2
        ):
            yield (
                "A section is cut to a quarter",
                (start, end),
                text[start : start + (end - start) // 4] + "\n\n",
            )
    theirs = paragraphs(source)
    for kind, other in {"A paragraph is in the source's language": source, **foreign}.items():
        others = paragraphs(other)
        if len(own) == len(theirs) == len(others):
            for match, model, swapped in zip(own, theirs, others, strict=True):
                if len(NOT_PROSE.sub("", model[0]).split()) >= 8:
                    yield kind, match.span(), other[slice(*swapped.span())]


def in_other_scripts(tree, page, chance):
    def script(language):
        return SCRIPTS.get(language.primary, "Latn")

    others = [tree.translation(language.tag, page.source) for language in tree.languages.others]
    foreign = [other for other in others if other and script(other.language) != script(page.language)]
    found = {"A paragraph is in another script": chance.choice(foreign)} if foreign else {}
    for other in filter(None, others):
        if (page.language.script, other.language.script) == ("Hant", "Hans"):
            found["A paragraph of Traditional Chinese is Simplified"] = other
    return {kind: other.data.decode() for kind, other in found.items()}


def with_text(page, text):
    data = text.encode()
    return replace(page, data=data, digest=digest(data), outline=read_outline(data, page.path), record=None)


def abridged(page, source, chance):
    """Drops a third of a page's sections and of the remaining blocks, and its anchors and heading numbers,
    and adds a note of the translator's after every fifth section. Counts the sections paired wrongly."""
    text = FRONT_MATTER.sub("", page.data.decode())
    spans = sections(text)
    if len(spans) < 4 or len(spans) + 1 != len(source.outline.sections):
        return None
    kept = [index for index in range(len(spans)) if not index or chance.random() > 1 / 3]
    pieces, origins = [], [0]
    for index in kept:
        start, body, end = spans[index]
        heading = re.sub(r"\{ ?#.*\}|(?<=# )[\d.]+ ", "", text[start:body])
        blocks = re.findall(r"(?s)^ *```.*?\n *```|(?:[^\n]+\n?)+", text[body:end], re.M)
        pieces += [heading, *(block for block in blocks if chance.random() > 1 / 3)]
        origins.append(index + 1)
        if chance.random() < 1 / 5:
            pieces += [f"{heading.split()[0]} Xqz", "Zzz qqq xx, zzqx qz."]
            origins.append(None)
    short = with_text(page, "\n\n".join(pieces))
    if len(short.outline.sections) != len(origins):
        return None
    matches = match_sections(
        short, source, compare_sections(source.outline.sections, source.outline.sections)
    )
    if doubtful_pairs(short, source, matches) is None:
        return Counter(pages=1, beyond=1)
    right = sum(
        bool(diff and position and origins[position] and diff.index == origins[position])
        for diff, position in matches
    )
    return Counter(pages=1, sections=len(kept), wrong=len(kept) - right)


def read_copy(repo, folder):
    root = Path(
        shutil.copytree(repo, folder / "repo", ignore=shutil.ignore_patterns(".*", "node_modules", "site"))
    )
    if not (root / "specmill.toml").exists():
        names = [path.relative_to(root).as_posix() for path in root.rglob("*")]
        root.chmod(0o755)
        (root / "specmill.toml").write_text(
            f'[docs]\nfolder = "{guess_docs(names, read_mkdocs_yml(root))[0].folder}"'
        )
    return read_tree(Repo(root, saves_cache=False))


def measure_repo(tree, per_kind, missed=lambda *_: None):
    chance, inspector = random.Random(0), inspector_of(tree)
    pages = [page for tag in tree.languages.others for page in tree.pages[tag.tag].values() if page.source]
    flagged, pairing, possible, before = Counter(pages=len(pages)), Counter(), {}, {}
    for page in pages:
        source = tree.sources[page.source]
        # Read in the way that a faulty page is, so that only the fault can make a difference.
        problems = inspector.findings_of(with_text(page, page.data.decode()), source, (), copy=False)
        before[page] = {(problem.rule, problem.phrase) for problem in problems}
        flagged.update({problem.level for problem in problems})
        pairing += abridged(page, source, chance) or Counter()
        foreign = in_other_scripts(tree, page, chance)
        for kind, span, new in faults(page.data.decode(), source.data.decode(), foreign, chance):
            possible.setdefault(kind, []).append((page, span, new))
    planted, found = Counter(), Counter()
    for kind, choices in possible.items():
        for page, (start, end), new in chance.sample(choices, min(per_kind, len(choices))):
            text = page.data.decode()
            faulty = with_text(page, text[:start] + new + text[end:])
            problems = inspector.findings_of(faulty, tree.sources[page.source], (), copy=False)
            levels = {each.level for each in problems if (each.rule, each.phrase) not in before[page]}
            is_found = bool(levels - {"notice"})
            planted[kind] += 1
            found[kind] += is_found
            if not is_found:
                missed(kind, page, start, end, new)
    return planted, found, flagged, pairing


def print_tables(repos, per_kind=100):
    results = {}
    for repo in repos:
        with tempfile.TemporaryDirectory() as folder:
            results[str(repo)] = measure_repo(read_copy(repo, Path(folder)), per_kind)

    def share(part, whole):
        return f"{part} of {whole} ({100 * part / whole:.1f}%)" if whole else "none"

    def row(title, cell):
        return [title, *(cell(*result) for result in results.values())]

    kinds = sorted({kind for planted, *_ in results.values() for kind in planted})
    rows = [
        row(kind, lambda planted, found, *_, kind=kind: share(found[kind], planted[kind])) for kind in kinds
    ]
    rows += [
        row("All planted faults", lambda planted, found, *_: share(found.total(), planted.total())),
        row(
            "Untouched pages with an error",
            lambda _, __, flagged, ___: share(flagged["error"], flagged["pages"]),
        ),
        row(
            "Untouched pages with a warning",
            lambda _, __, flagged, ___: share(flagged["warning"], flagged["pages"]),
        ),
        row(
            "Abridged pages called beyond pairing",
            lambda *result: share(result[3]["beyond"], result[3]["pages"]),
        ),
        row(
            "Sections of the others paired wrongly",
            lambda *result: share(result[3]["wrong"], result[3]["sections"]),
        ),
    ]
    measure.print_table("Planted faults that are found, and false alarms", ["", *results], rows)
