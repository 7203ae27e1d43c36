from pathlib import Path

import pytest

from specmill.docs.reading import read_outline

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
