"""`__context__`, which lasts for the job even where each call has a fresh interpreter."""

import logging
import pickle
from collections import UserDict
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import run
from saltern_sdk import _data
from saltern_sdk._system import logs

_KEY = "__context__"


class Memory(UserDict[Any, Any]):
    """A map that the host keeps while other calls run. It is fetched at its first use.

    Its items are pickled, which is safe only because the host keeps each file's apart.
    """

    def __init__(self) -> None:
        self._items: dict[Any, Any] = {}
        # Each item's pickle, as the host last had it.
        self._stored: dict[Any, bytes] = {}
        self._is_current = False
        # A library's is its interpreter's alone, and so can hold connections.
        self.is_local = False

    def forget(self) -> None:
        """Has each item fetched again, since the classes of those at hand are no longer loaded."""
        self._items, self._stored, self._is_current = {}, {}, False

    @property
    def data(self) -> dict[Any, Any]:  # type: ignore[override]
        if not self._is_current and not self.is_local:
            self._is_current = True
            text = run.get(_KEY)
            stored = pickle.loads(_data.decode(text)) if text else {}
            for key in self._stored.keys() - stored.keys():
                self._items.pop(key, None)
            # The others are left alone, so that the author's references to them stay good.
            for key, item in stored.items() - self._stored.items():
                self._items[key] = pickle.loads(item)
            self._stored = stored
        return self._items

    def value(self) -> dict[Any, Any]:
        """All of it, as a `dict`."""
        return self.data

    def copy(self) -> dict[Any, Any]:  # type: ignore[override]
        """A `dict` with the same items."""
        return dict(self.data)

    def store(self) -> None:
        """Lets other calls see it."""
        if self.is_local or not self._is_current and not self._items:
            return
        pickles = {key: _pickled(key, item) for key, item in self.data.items() if key != "retcode"}
        self._stored = {key: item for key, item in pickles.items() if item}
        self._is_current = False
        try:
            run.set(_KEY, _data.encode(pickle.dumps(self._stored)))
        except Err as error:
            raise RuntimeError(f"Cannot keep __context__: {error.value.value}") from None

    def report_exit_code(self) -> None:
        """`retcode` is how a function that returns says that it failed."""
        if isinstance(code := self._items.pop("retcode", None), int) and code:
            run.set_exit_code(code)


def _pickled(key: object, item: object) -> bytes | None:
    try:
        pickle.dumps(key)
        return pickle.dumps(item)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        logs.write(logging.WARNING, f"__context__[{key!r}] lasts only for this call: {error}")
        return None


CONTEXT = Memory()
