"""Text."""

import difflib
import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

Encodings = str | Sequence[str] | None

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(b|[kmgtpezy](?:i?b)?)?", re.IGNORECASE)


def _in_turn(convert: Any, encoding: Encodings, errors: str) -> Any:
    """Converts with the first of some encodings that will do."""
    *others, last = [encoding] if isinstance(encoding, str) else encoding or ["utf-8"]
    for other in others:
        try:
            return convert(other, errors)
        except UnicodeError:
            continue
    return convert(last, errors)


def to_bytes(s: object, encoding: Encodings = None, errors: str = "strict") -> bytes:
    """Text or bytes, as bytes."""
    if isinstance(s, bytes | bytearray):
        return bytes(s)
    if not isinstance(s, str):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")
    return bytes(_in_turn(s.encode, encoding, errors))


def to_str(
    s: object, encoding: Encodings = None, errors: str = "strict", normalize: bool = False
) -> str:
    """Text or bytes, as text."""
    if not isinstance(s, str | bytes | bytearray):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")
    text = s if isinstance(s, str) else str(_in_turn(s.decode, encoding, errors))
    return unicodedata.normalize("NFC", text) if normalize else text


to_unicode = to_str


def to_num(text: Any) -> Any:
    """The number that a text spells, or else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def to_none(text: object) -> object:
    """`None` for a text that is empty or blank, or else the text."""
    return text if str(text).strip() else None


def is_quoted(value: str) -> str:
    """The quote that stands around a text, or an empty one."""
    return value[0] if isinstance(value, str) and value[0] == value[-1] in "'\"" else ""


def dequote(value: str) -> str:
    """A text without the quotes around it."""
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: str) -> bool:
    """Whether a text is a number in base 16."""
    try:
        int(value, 16)
    except (TypeError, ValueError):
        return False
    return True


def contains_whitespace(text: str) -> bool:
    """Whether it has a blank of any kind."""
    return any(character.isspace() for character in text)


def human_to_bytes(size: object, default_unit: str = "B", handle_metric: bool = False) -> int:
    """The bytes in a size such as `2 GiB`, or 0 if it is none."""
    if not (match := _SIZE.fullmatch(str(size).strip())):
        return 0
    unit = (match[2] or default_unit).lower()
    base = 1000 if handle_metric and len(unit) == 2 else 1024
    return int(to_num(match[1]) * base ** "bkmgtpezy".index(unit[0]))


def expr_match(line: str, expr: str) -> bool:
    """Whether a glob or a regular expression matches all of a text."""
    try:
        return fnmatch.fnmatch(line, expr) or bool(re.match(rf"\A{expr}\Z", line))
    except re.error:
        return False


def check_whitelist_blacklist(
    value: str,
    whitelist: str | Iterable[str] | None = None,
    blacklist: str | Iterable[str] | None = None,
) -> bool:
    """Whether a text is not on the second list, and is on the first if there is one."""

    def is_on(patterns: str | Iterable[str]) -> bool:
        listed = [patterns] if isinstance(patterns, str) else patterns
        return any(expr_match(value, pattern) for pattern in listed)

    return not is_on(blacklist or ()) and (not whitelist or is_on(whitelist))


def get_diff(a: Iterable[Any], b: Iterable[Any], *args: Any, **kwargs: Any) -> str:
    """The unified diff of two lists of lines."""
    old, new = ([to_str(line, ("utf-8", "latin-1")) for line in lines] for lines in (a, b))
    return "".join(difflib.unified_diff(old, new, *args, **kwargs))
