"""Decompresses a reply's body and decodes its text. A body that decodes only in part is an error."""

import codecs
import gzip
import io
import zlib
from email.message import Message

from skill_sharing import jsontext

MAX_CODINGS = 3

# "none" and "utf-8" are not content codings, but some servers send them to mean "uncompressed".
_UNCOMPRESSED = ("", "identity", "none", "utf-8")
# These Python codecs are not character sets, and some of them take quadratic time.
_NOT_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
_TEXT_SUBTYPES = frozenset(
    {"json", "jsonl", "ndjson", "json-seq", "xml", "yaml", "toml", "csv", "markdown", "javascript", "sql"}
    | {"graphql", "sh", "tex", "latex", "subrip", "n-triples", "n-quads", "www-form-urlencoded"}
)


def decompress(body: bytes, content_encoding: str, limit: int) -> bytes:
    """Decompresses the body, and stops once it is longer than `limit`. Raises ValueError if it cannot."""
    listed = [each.strip() for each in content_encoding.lower().split(",")]
    codings = [each for each in listed if each not in _UNCOMPRESSED]
    if len(codings) > MAX_CODINGS:
        raise ValueError(f"it has more than {MAX_CODINGS} codings")
    for coding in reversed(codings):
        try:
            body = _undo(coding, body, limit + 1)
        except EOFError:
            raise ValueError("it is cut off") from None
        except (gzip.BadGzipFile, zlib.error):
            raise ValueError(f"it is not valid {coding}") from None
        if len(body) > limit:
            break
    return body


def _undo(coding: str, body: bytes, most: int) -> bytes:
    if coding in ("gzip", "x-gzip"):
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
    if coding != "deflate":
        raise ValueError(f"it is in {coding[:40]!r}, and only gzip was asked for")
    stream = zlib.decompressobj()
    unpacked = stream.decompress(body, most)
    if stream.unused_data:
        raise zlib.error
    if not stream.eof and len(unpacked) < most:
        raise EOFError
    return unpacked


def charset_of(media_type: str) -> str | None:
    """The `charset` parameter of a Content-Type."""
    header = Message()
    header["Content-Type"] = media_type
    return header.get_content_charset() or None


def is_text_type(media_type: str) -> bool:
    """Returns whether a media type is text. `charset` is ignored, as some servers add it even to images."""
    kind, _, subtype = jsontext.essence(media_type).partition("/")
    return kind == "text" or subtype.rpartition("+")[2].removeprefix("x-") in _TEXT_SUBTYPES


def to_text(body: bytes, charset: str) -> str:
    """Decodes the body and removes any byte-order mark. Raises ValueError if it cannot be decoded."""
    try:
        if codecs.lookup(charset).name in _NOT_CHARSETS:
            raise LookupError
        text = body.decode(charset)
    except LookupError:
        raise ValueError(f"its charset, {charset[:40]!r}, is unknown") from None
    except UnicodeError:
        raise ValueError(f"it is not valid {charset}") from None
    jsontext.require_json(text)
    return text.removeprefix("\ufeff")
