"""`__grains__`, `__pillar__` and `__opts__`."""

import copy
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import context, types
from saltern_sdk._system.refusals import denied

from .. import data


class Knowledge(MutableMapping[Any, Any]):
    """A map that fetches only the keys that are used, so that a file needs a grant for no others.

    Salt's own is no `dict` either. A change lasts until the call ends.
    """

    def __init__(self, look_up: Callable[[str], str | None]) -> None:
        self._look_up = look_up
        self._is_whole = False
        self.known: dict[Any, Any] = {}
        self.defaults: dict[Any, Any] = {}

    def forget(self) -> None:
        """Has each key fetched again."""
        self.known, self._is_whole = {}, False

    def value(self) -> dict[Any, Any]:
        """All of it, as a `dict`."""
        if not self._is_whole:
            self.known = self.defaults | data.decode(self._fetch("") or "{}") | self.known
            self._is_whole = True
        return self.known

    def at(self, path: str, default: object) -> Any:
        """What the host has at a path such as `a:b`."""
        found = self._fetch(path)
        return default if found is None else data.decode(found)

    def _fetch(self, key: str) -> str | None:
        try:
            return self._look_up(key)
        except Err as error:
            is_denial = isinstance(error.value, types.Error_Denied)
            raise (denied if is_denial else RuntimeError)(error.value.value) from None

    def __getitem__(self, key: object) -> Any:
        if key not in self.known and not self._is_whole:
            # To the host, a key is a path.
            if not isinstance(key, str) or not key or ":" in key:
                return self.value()[key]
            found = self._fetch(key)
            self.known[key] = self.defaults[key] if found is None else data.decode(found)
        return self.known[key]

    def __setitem__(self, key: object, value: object) -> None:
        self.known[key] = value

    def __delitem__(self, key: object) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> dict[Any, Any]:
        """A `dict` with the same items."""
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)


GRAINS = Knowledge(context.grain)
PILLAR = Knowledge(context.pillar)
OPTS = Knowledge(context.option)
