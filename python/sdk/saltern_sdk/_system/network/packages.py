"""Corrections to the packages that most HTTP goes through, such as a distribution makes.

Each spares a request a grant that only the package's way of working would need.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .. import linux, paths
from ..refusals import RAISED, Denied


def install() -> None:
    """Has each be corrected as it is imported."""
    sys.meta_path.insert(0, _Finder())


def _trust_as_the_minion_does(certifi: ModuleType) -> None:
    linux.provide(certifi, where=lambda: paths.AUTHORITIES)


def _leave_keys_to_the_host(ssl_: ModuleType) -> None:
    """urllib3 reads a client's key, only to see whether it has a passphrase. The host says so too."""
    linux.provide(ssl_, _is_key_file_encrypted=lambda path: False)


def _do_without_netrc(utils: ModuleType) -> None:
    """requests looks for `~/.netrc` each time, and takes one that it may not read for none."""
    look = utils.get_netrc_auth

    @functools.wraps(look)
    def get_netrc_auth(*args: Any, **kwargs: Any) -> Any:
        before = len(RAISED)
        try:
            return look(*args, **kwargs)
        except Denied:
            return None
        finally:
            del RAISED[before:]

    linux.provide(utils, get_netrc_auth)


_CORRECTIONS = {
    "certifi": _trust_as_the_minion_does,
    "requests.utils": _do_without_netrc,
    "urllib3.util.ssl_": _leave_keys_to_the_host,
}


class _Finder:
    def __init__(self) -> None:
        self._is_asking = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in _CORRECTIONS or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec and spec.loader and name not in sys.modules:
            spec.loader = _Loader(spec, _CORRECTIONS[name])  # type: ignore[assignment]
        return spec


class _Loader:
    """Steps in for a module's own loader, until the module runs."""

    def __init__(self, spec: ModuleSpec, correct: Callable[[ModuleType], None]) -> None:
        self._spec, self._correct = spec, correct
        self._own: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._own
        self._own.exec_module(module)
        self._correct(module)
