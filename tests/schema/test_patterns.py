import pytest
import regress
from hypothesis import given
from hypothesis import strategies as st

from specmill.schema.patterns import PatternTooCostly, matches

PATTERNS = [
    r"^.$",
    r"\s",
    r"^\w+$",
    r"a\b",
    r"\Bé",
    r"^\d",
    r"a$",
    r"(?<!a)\W",
    r"(.)\1",
    r"[^\S\n]",
    r"\p{L}$",
]


@given(st.sampled_from(PATTERNS), st.text("aé1٣_ \n\r\u2028\ufeff\x85😀", max_size=4))
def test_matches_agree_with_an_ecma_262_engine(pattern, text):
    assert matches(pattern, text) == (regress.Regex(pattern, "u").find(text) is not None)


def test_nested_repeats_do_not_backtrack():
    assert not matches("^([a-z0-9]+-?)*$", "a" * 5000 + "_")


def test_a_match_that_is_given_up_is_no_verdict():
    with pytest.raises(PatternTooCostly):
        matches(r"^(a+)+\1$", "a" * 60 + "!")
