"""Fitting another's module to the sandbox as it is imported, wherever it comes from."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Runs a module's top level.
Run = Callable[[], None]
Adapter = Callable[[ModuleType, Run], None]


def around(name: str, adapter: Adapter) -> None:
    """Leaves it to `adapter` to run the module of this name."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _FINDER.adapters[name] = adapter


def after(name: str, correct: Callable[[ModuleType], object]) -> None:
    """Gives `correct` the module of this name once it has run."""

    def adapter(module: ModuleType, run: Run) -> None:
        run()
        correct(module)

    around(name, adapter)


class _Finder:
    def __init__(self) -> None:
        self.adapters: dict[str, Adapter] = {}
        self._is_asking = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.adapters or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec and spec.loader and name not in sys.modules:
            spec.loader = _Loader(spec, self.adapters[name])  # type: ignore[assignment]
        return spec


class _Loader:
    """Steps in for a module's own loader, until the module runs."""

    def __init__(self, spec: ModuleSpec, adapter: Adapter) -> None:
        self._spec, self._adapter = spec, adapter
        self._own: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._own
        self._adapter(module, lambda: self._own.exec_module(module))


_FINDER = _Finder()
