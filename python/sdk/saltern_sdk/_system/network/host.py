"""The host's interfaces. A component has only those that its manifest gives it a use for."""

import importlib
from typing import TYPE_CHECKING, NoReturn

from ..refusals import denied

__all__ = ["modules", "net"]


class _Lacking:
    def __init__(self, need: str) -> None:
        self._need = need

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise denied(f"Denied: no function of this module declares that it needs {self._need}")


def _interface(name: str, need: str) -> object:
    try:
        return importlib.import_module(f"saltern_host.imports.{name}")
    except ImportError:
        return _Lacking(need)


if TYPE_CHECKING:
    from saltern_host.imports import modules, net
else:
    modules, net = _interface("modules", "call dnsutil.A"), _interface("net", "connect")
