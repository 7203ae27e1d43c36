from pathlib import Path

import pytest

from specmill.docs.page import read_outline, read_outlines, read_sections

PAGE = """---
title: A
---
import X from "x"

# One {/* #first */}

<Tab title="b">
    ## Two ![c](d.png)

    - *e* [f](g h.md) {/* i */}
</Tab>

!!! note
    | j | k |
    |---|---|
    | `l|m` | <br> |

/// tip | 注意
**注意：**请
<div markdown><ul><li>n</li></ul></div>
///
"""


@pytest.mark.parametrize("data", [PAGE.encode(), PAGE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_sections_have_the_hashes_that_the_first_release_put_in_records(data):
    sections = read_outline(data, Path("a.mdx")).sections
    assert [(section.hash, section.shape) for section in sections] == [
        ("5bcfc2834d32", "-"),
        ("3580e28e1b9b", "-"),
        ("8dc2949d5209", "l2t1x2"),
    ]


@pytest.mark.parametrize("title", ["No", "1.10", "010", "12:30", "2025-01-01", "Null", "true"])
def test_a_title_stays_as_written_and_outside_the_hashes_that_records_have(title):
    outline = read_outline(f"---\ntitle: {title}\ntranslate: no\n---\nText.\n".encode(), Path("a.md"))
    assert (outline.title, outline.exempt) == (title, True)
    assert outline.sections[0].hash == read_outline(b"Text.\n", Path("a.md")).sections[0].hash


@pytest.mark.parametrize(
    ("written", "title"),
    [(r'"Hi \ud83d\ude00"', "Hi 😀"), ("2025-13-45", "2025-13-45"), ("", "A"), ("null", "A")],
)
def test_titles_that_are_escaped_no_date_or_absent(written, title):
    assert read_outline(f"---\ntitle: {written}\n---\n# A\n".encode(), Path("a.md")).title == title


def test_pages_read_in_bulk_have_the_parts_of_a_page_read_alone():
    text = "# A {#a}\n\n- [b](c) <script>d</script>\n\n| e |\n|---|\n| f | g |\n\n    [h][i]\n\n```\n1\n```\n"
    pages = [(f"{text}{n}".encode(), Path(name)) for n in range(70) for name in ("a.md", "a.mdx")]
    alone = [read_sections(*page) for page in pages]
    assert read_outlines(pages) == [read_outline(*page) for page in pages]
    assert alone[0] != alone[1]
    assert repr([read_sections(*page) for page in pages]) == repr(alone)
