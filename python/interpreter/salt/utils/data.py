"""Nested data."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import stringutils, yaml

_MISSING = object()

log = logging.getLogger(__name__)


def is_true(value: Any = None) -> bool:
    """Whether a value says yes: a number above 0, the word `true`, or else as Python sees it."""
    for kind in (int, float):
        with contextlib.suppress(TypeError, ValueError):
            return bool(kind(value) > 0)
    return value.lower() == "true" if isinstance(value, str) else bool(value)


def _converted(data: Any, convert: Callable[[Any], object], keep: bool, **kept: bool) -> Any:
    """Nested data, with each text and byte string converted."""

    def again(inner: object) -> Any:
        return _converted(inner, convert, keep, **kept)

    if isinstance(data, Mapping):
        whole: Any = type(data)() if kept["dict_class"] else {}
        for key, value in data.items():
            whole[again(key)] = again(value)
        return whole
    if isinstance(data, list | tuple):
        return (tuple if kept["tuples"] and isinstance(data, tuple) else list)(map(again, data))
    try:
        return convert(data) if isinstance(data, str | bytes | bytearray) else data
    except UnicodeError:
        if keep:
            return data
        raise


def decode(
    data: object,
    encoding: stringutils.Encodings = None,
    errors: str = "strict",
    keep: bool = False,
    normalize: bool = False,
    preserve_dict_class: bool = False,
    preserve_tuples: bool = False,
    to_str: bool = False,
) -> Any:
    """Data with text in place of bytes. `to_str` has made no difference since Python 3."""

    def convert(text: object) -> str:
        return stringutils.to_str(text, encoding, errors, normalize)

    return _converted(data, convert, keep, dict_class=preserve_dict_class, tuples=preserve_tuples)


def encode(
    data: object,
    encoding: stringutils.Encodings = None,
    errors: str = "strict",
    keep: bool = False,
    preserve_dict_class: bool = False,
    preserve_tuples: bool = False,
) -> Any:
    """Data with bytes in place of text."""
    convert = functools.partial(stringutils.to_bytes, encoding=encoding, errors=errors)
    return _converted(data, convert, keep, dict_class=preserve_dict_class, tuples=preserve_tuples)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def compare_dicts(
    old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None
) -> dict[Any, Any]:
    """The old and the new value of each key that differs, as a state reports them."""
    before, after = old or {}, new or {}
    return {
        key: {"old": before.get(key, ""), "new": after.get(key, "")}
        for key in {**after, **before}
        if before.get(key, _MISSING) != after.get(key, _MISSING)
    }


def compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    """The items that only the new list has, and those that only the old one has."""
    sides = {"new": (new, old), "old": (old, new)}
    only = {side: [x for x in own if x not in other] for side, (own, other) in sides.items()}
    return {side: items for side, items in only.items() if items}


def traverse_dict(data: Any, key: str, default: object = None, delimiter: str = ":") -> Any:
    """What lies at a path such as `a:b`, among maps."""
    try:
        return functools.reduce(lambda outer, part: outer[part], key.split(delimiter), data)
    except (LookupError, TypeError):
        return default


def traverse_dict_and_list(
    data: Any, key: Any, default: object = None, delimiter: str = ":"
) -> Any:
    """What lies at a path such as `a:0:b`, as `pillar.get` finds it."""
    parts = key.split(delimiter) if isinstance(key, str) else [key] if isinstance(key, int) else key
    for part in parts:
        if (data := next(iter(_below(data, part)), _MISSING)) is _MISSING:
            return default
    return data


def _below(data: Any, part: Any) -> Iterable[object]:
    """Each thing that one part of a path could mean, the best first."""
    if isinstance(data, list):
        with contextlib.suppress(ValueError):
            part = int(part)
        yield from (item[part] for item in data if isinstance(item, dict) and part in item)
    with contextlib.suppress(LookupError, TypeError):
        yield data[part]
    if isinstance(data, Mapping) and isinstance(part, str):
        with contextlib.suppress(LookupError, TypeError, yaml.YAMLError):
            yield data[yaml.safe_load(part)]


def exactly_n(iterable: Iterable[object], amount: int = 1) -> bool:
    """Whether just so many of the items are true."""
    return sum(map(bool, iterable)) == amount


def exactly_one(iterable: Iterable[object]) -> bool:
    """Whether just one of the items is true."""
    return exactly_n(iterable)


def filter_falsey(
    data: Any, recurse_depth: int | None = None, ignore_types: Iterable[type] = ()
) -> Any:
    """A map or a list without its false values, down to `recurse_depth` levels below it."""

    def inner(value: object) -> object:
        return filter_falsey(value, recurse_depth - 1, ignore_types) if recurse_depth else value

    def stays(value: object) -> bool:
        return bool(value) or type(value) in ignore_types

    if isinstance(data, dict):
        return type(data)((key, kept) for key in data if stays(kept := inner(data[key])))
    return type(data)(filter(stays, map(inner, data))) if is_iter(data) else data


def is_list(value: object) -> bool:
    """Whether it is a list."""
    return isinstance(value, list)


def is_iter(thing: object, ignore: tuple[type, ...] = (str,)) -> bool:
    """Whether it has items, and is not text."""
    return isinstance(thing, Iterable) and not isinstance(thing, ignore)


def is_dictlist(data: object) -> bool:
    """Whether it is a list of maps of one key each, as a state's arguments are."""
    return isinstance(data, list) and all(isinstance(x, dict) and len(x) == 1 for x in data)


def repack_dictlist(
    data: Any,
    strict: bool = False,
    recurse: bool = False,
    key_cb: Callable[[Any], object] | None = None,
    val_cb: Callable[[Any, Any], object] | None = None,
) -> dict[Any, Any]:
    """One map for a list of names and of maps of one key. Anything else gives an empty one."""
    data = yaml.safe_load(data) if isinstance(data, str) else data
    scalars = str | int | float
    maps = [item for item in data if not isinstance(item, scalars)] if is_list(data) else data
    is_nested = is_dictlist(maps) and any(is_dictlist(*item.values()) for item in maps)
    if not is_dictlist(maps) or (is_nested and strict and not recurse):
        log.error("Invalid input for repack_dictlist: %s", data)
        return {}
    packed = {}
    for item in data:
        ((key, value),) = [(item, None)] if isinstance(item, scalars) else item.items()
        if recurse and is_dictlist(value):
            value = repack_dictlist(value, recurse=True)
        elif val_cb and isinstance(item, dict):
            value = val_cb(key, value)
        packed[key_cb(key) if key_cb else key] = value
    return packed


def stringify(data: Iterable[object]) -> list[str]:
    """Each item as text."""
    return [str(item) for item in data]


def sorted_ignorecase(to_sort: Iterable[str]) -> list[str]:
    """Sorted without regard to case."""
    return sorted(to_sort, key=str.lower)
