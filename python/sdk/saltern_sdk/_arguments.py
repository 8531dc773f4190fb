"""Arguments, in the loose spellings that YAML and the command line give them."""

import types
import typing
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ._errors import Error


class Mode(int):
    """Permission bits. As an argument, `640`, `'0640'` and `0o640` are the same octal mode."""

    def __str__(self) -> str:
        return f"{int(self):04o}"


class Reader(NamedTuple):
    """How to take an argument for one annotation."""

    name: str
    read: Callable[[Any], object]
    takes_none: bool = False


def reader(annotation: object) -> Reader:
    """The reader for a parameter's annotation. Raises `TypeError` if Salt has no such data."""
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in _SCALARS:
        return _SCALARS[origin]
    if origin is list:
        item = reader(parts[0] if parts else Any).read
        return Reader("list", lambda it: [item(x) for x in (it if isinstance(it, list) else [it])])
    if origin is dict:
        key, value = (reader(part).read for part in parts or (Any, Any))
        return Reader("map", lambda it: {key(k): value(v) for k, v in _map(it).items()})
    if origin is Literal:
        return Reader(f"one of {' '.join(map(str, parts))}", lambda it: _choice(it, parts))
    if origin in (typing.Union, types.UnionType) and len(parts) == 2 and type(None) in parts:
        inner = reader(next(part for part in parts if part is not type(None)))
        return Reader(inner.name, lambda it: None if it is None else inner.read(it), True)
    raise TypeError(
        f"{annotation} is not a type for an argument. Use str, int, float, bool, bytes, Mode, "
        "Any, a Literal, a list or dict of those, or one of them `| None`"
    )


def _expected(what: str, found: object) -> Error:
    shown = f"a {type(found).__name__}" if isinstance(found, list | dict) else repr(found)
    return Error(f"expected {what}, not {shown}")


def _text(value: object) -> str:
    # YAML makes a number of `1000` and a bool of `yes`.
    if not isinstance(value, str | int | float):
        raise _expected("text", value)
    return str(value)


def _number(kind: Callable[[str], object], what: str) -> Callable[[object], object]:
    def read(value: object) -> object:
        try:
            return kind(str(value))
        except ValueError:
            raise _expected(what, value) from None

    return read


def _octal(text: str) -> Mode:
    mode = Mode(text.strip().strip("'\""), 8)
    if not 0 <= mode <= 0o7777:
        raise ValueError(text)
    return mode


def _map(value: object) -> dict[object, object]:
    if not isinstance(value, dict):
        raise _expected("a map", value)
    return value


def _choice(value: object, choices: tuple[object, ...]) -> object:
    for choice in choices:
        if str(choice).lower() == str(value).lower():
            return choice
    raise _expected(f"one of {', '.join(map(str, choices))}", value)


_SCALARS: dict[object, Reader] = {
    Any: Reader("any", lambda it: it, True),
    object: Reader("any", lambda it: it, True),
    bool: Reader("bool", bool, True),
    bytes: Reader("bytes", lambda it: it if isinstance(it, bytes) else _text(it).encode()),
    float: Reader("number", _number(float, "a number")),
    int: Reader("integer", _number(int, "a whole number")),
    str: Reader("string", _text),
    Mode: Reader("mode", _number(_octal, "an octal mode such as '0640'")),
}
