"""What Python code returns and passes on, as Salt's data."""

import datetime
import os
from collections.abc import Iterator, Mapping, MappingView

from saltern_sdk import _data

decode = _data.decode

# What crosses to the host as a list.
LISTS = (list, tuple, set, frozenset, MappingView, Iterator, range)


def encode(value: object) -> str:
    """The host's JSON for a value."""
    return _data.encode(plain(value))


def plain(value: object) -> object:
    """A value with its sets and iterators as lists, and its dates and paths as text."""
    if isinstance(value, str):
        return value if value.isascii() else _text(value)
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, LISTS):
        return [plain(item) for item in value]  # type: ignore[union-attr]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return plain(os.fspath(value))
    return value


def _key(key: object) -> object:
    return key if isinstance(key, tuple) else plain(key)


def _text(text: str) -> str | bytes:
    """A file's name that is not UTF-8 has no form as text."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape")
    return text
