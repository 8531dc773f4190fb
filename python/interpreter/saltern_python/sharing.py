"""What a template shares with a function under Salt: its lists and dicts, and the objects it returns.

The host reads two tags. `$given` is the path to a list or a dict of the request, and `$object` is
what an object is like.
"""

import contextlib
import dataclasses
import operator
from collections.abc import Iterator, Mapping
from typing import Any

from . import data

Container = list[Any] | dict[Any, Any]

# An object's attributes may be objects, whose own may lead back to it.
_OBJECT_DEPTH = 2


class Shared:
    """The lists and dicts among a call's arguments, and what each held before it."""

    def __init__(self, arguments: Mapping[str, Container]) -> None:
        self._before: dict[int, tuple[tuple[object, ...], Container, list[object]]] = {}
        pending: list[tuple[tuple[object, ...], Container]]
        pending = [((name,), container) for name, container in arguments.items()]
        for path, container in pending:
            self._before[id(container)] = (path, container, _parts(container))
            entries = container.items() if isinstance(container, dict) else enumerate(container)
            pending += [((*path, key), it) for key, it in entries if isinstance(it, list | dict)]

    def changes(self) -> Iterator[object]:
        """Each one that holds something else now."""
        for path, container, before in self._before.values():
            now = _parts(container)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                yield {"target": {"$given": path}, "content": self.tagged(container.copy())}

    def tagged(self, value: object, depth: int = 0) -> object:
        """A value as data."""
        if value is None or isinstance(value, str | int | float | bytes | bytearray):
            return value
        if known := self._before.get(id(value)):
            return {"$given": known[0]}
        if isinstance(value, Mapping):
            return {key: self.tagged(item, depth) for key, item in value.items()}
        if isinstance(value, data.LISTS):
            return [self.tagged(item, depth) for item in value]  # type: ignore[union-attr]
        if dataclasses.is_dataclass(value) or data.plain(value) is not value:
            return value
        attributes = dict(self._attributes(value, depth + 1)) if depth < _OBJECT_DEPTH else {}
        shown = {"text": str(value), "repr": repr(value), "is_true": bool(value)}
        return {"$object": shown | {"attributes": attributes}}

    def _attributes(self, value: object, depth: int) -> Iterator[tuple[str, object]]:
        for name in (name for name in dir(value) if not name.startswith("_")):
            # One that fails is an error only for a template that asks for it.
            with contextlib.suppress(Exception):
                attribute = getattr(value, name)
                if not callable(attribute) and not isinstance(attribute, Iterator):
                    yield name, self.tagged(attribute, depth)


def _parts(container: Container) -> list[object]:
    return [*container, *container.values()] if isinstance(container, dict) else container.copy()
