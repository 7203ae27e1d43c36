"""Reads numbers in the ways that languages write them."""

import re
import unicodedata

SPELLED_UP_TO = 12
"""Good translations often spell out a number up to this one."""

_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?P<separator>[.,'’ ])[0-9]{3}(?:(?P=separator)[0-9]{3})*(?![0-9])")
_HAN_DIGITS = {
    char: value for value, chars in enumerate(("〇零", "一", "二两兩", *"三四五六七八九")) for char in chars
}
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
_HAN_NUMBER = re.compile(f"[{''.join((*_HAN_DIGITS, *_HAN_UNITS))}]+")
# A number leaves a space in the running text, which tells a Korean or a Latin scale from a word's start.
_SCALE = re.compile(
    r"[万萬億亿千]| [만억천]|  [kKM]\b|(?i:illi[oóa]|thousand|тыс|мл[нр]|ллион|\bmi[lo]\b|lakh|crore)"
)


def number_value(written: str) -> str:
    """One spelling for `1,000.5`, `1 000,5` and `１０００.５`."""
    text = written if written.isascii() else "".join(str(unicodedata.decimal(char, char)) for char in written)
    grouped = _GROUPED.match(text)
    if grouped:
        text = text[: grouped.end()].replace(grouped["separator"], "") + text[grouped.end() :]
    return (text.lstrip("0") or "0") if text.isdigit() else re.sub("[^0-9]", ".", text)


def is_small(value: str) -> bool:
    """Whether a `number_value` is one that translators often spell out."""
    return len(value) <= 2 and int(value) <= SPELLED_UP_TO


def is_round(value: str) -> bool:
    """Whether it has a name of one word in many languages, as 20, 100 and 1000 have."""
    return value.isdigit() and len(value.rstrip("0")) == 1 and (len(value) == 2 or value[0] == "1")


def in_han_characters(prose: str) -> set[str]:
    """The values of the numbers that are written like 二十三."""
    values = set()
    for written in _HAN_NUMBER.findall(prose):
        total = digits = 0
        for char in written[:20]:
            if char in _HAN_UNITS:
                total, digits = total + (digits or 1) * _HAN_UNITS[char], 0
            else:
                digits = 10 * digits + _HAN_DIGITS[char]
        values.add(str(total + digits))
    return values


def is_respelled(written: str, others: list[str], prose: str) -> bool:
    """Whether `others`, the numbers that only the translation has, say the same in another way. `prose` is
    the running text of both."""
    value = number_value(written)
    groups = _groups(written)
    # A date or a list: 2025-10-25 as 25.10.2025, or 1,2,3 as 1, 2, 3.
    regrouped = {group for other in others if len(_groups(other)) != len(groups) for group in _groups(other)}
    if regrouped.issuperset(groups):
        return True
    if not _SCALE.search(prose):
        return False
    # Another scale: 1 million as 100万, or 10,000 as 万.
    values = {
        *map(number_value, others),
        *in_han_characters(prose),
        *(["1"] if value.endswith("000") else []),
    }
    return _significant(value) in map(_significant, values)


def _groups(written: str) -> list[str]:
    return [number_value(group) for group in re.findall(r"\d+", written)]


def _significant(value: str) -> str:
    return value.replace(".", "").strip("0")
