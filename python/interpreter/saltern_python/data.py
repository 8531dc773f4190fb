"""What Python code returns and passes on, as Salt's data."""

import datetime
import os
from collections.abc import Iterator, Mapping, MappingView, Set

from saltern_sdk import _data

decode = _data.decode


def encode(value: object) -> str:
    """The host's JSON for a value."""
    return _data.encode(_plain(value))


def _plain(value: object) -> object:
    if isinstance(value, str):
        return value if value.isascii() else _text(value)
    if isinstance(value, Mapping):
        return {_key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Set | MappingView | Iterator | range):
        return [_plain(item) for item in value]  # type: ignore[union-attr]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return _plain(os.fspath(value))
    return value


def _key(key: object) -> object:
    return key if isinstance(key, tuple) else _plain(key)


def _text(text: str) -> str | bytes:
    """A file's name that is not UTF-8 has no form as text."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape")
    return text
