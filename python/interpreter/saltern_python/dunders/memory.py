"""`__context__`, which lasts for the job although each call has a fresh interpreter."""

import base64
import json
import logging
import pickle
from collections import UserDict
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import run

from .. import logs

_KEY = "__context__"


class Memory(UserDict[Any, Any]):
    """A map that the host keeps, pickled, while other calls run. It is fetched at its first use."""

    def __init__(self) -> None:
        self._items: dict[Any, Any] = {}
        self._stored: str | None = None
        self._is_current = False

    @property
    def data(self) -> dict[Any, Any]:  # type: ignore[override]
        if not self._is_current:
            self._is_current = True
            # Left alone unless another call changed it, so that the author's references stay good.
            if (stored := run.get(_KEY)) not in (None, self._stored):
                self._items.update(pickle.loads(base64.b64decode(json.loads(str(stored)))))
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
        if not self._items and self._stored is None:
            self._is_current = False
            return
        kept = {key: item for key, item in self.data.items() if _can_keep(key, item)}
        self._stored = json.dumps(base64.b64encode(pickle.dumps(kept)).decode())
        self._is_current = False
        try:
            run.set(_KEY, self._stored)
        except Err as error:
            raise RuntimeError(f"Cannot keep __context__: {error.value.value}") from None

    def report_exit_code(self) -> None:
        """`retcode` is how a function that returns says that it failed."""
        if isinstance(code := self._items.get("retcode"), int) and code:
            run.set_exit_code(code)


def _can_keep(key: object, item: object) -> bool:
    try:
        pickle.dumps((key, item))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        logs.write(logging.WARNING, f"__context__[{key!r}] lasts only for this call: {error}")
        return False
    return key != "retcode"


CONTEXT = Memory()
