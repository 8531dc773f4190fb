"""The host's functions, as the SDK and the author's code find them.

Each does one thing while the module is built, and another when it is called. It stays the same
function throughout, since code keeps what it has imported.
"""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from saltern_build import ABSENT, SYSTEM

from . import absent, building

_is_connected = False


def install() -> None:
    """Puts them in place."""
    for interface in SYSTEM:
        module = importlib.import_module(f"saltern_host.imports.{interface}")
        for name, item in list(vars(module).items()):
            if getattr(item, "__module__", None) != module.__name__:
                continue
            if inspect.isfunction(item):
                setattr(module, name, _switching(interface, name, item))
            elif hasattr(item, "__exit__") and "__init__" in vars(item):
                # A resource that has a constructor.
                item.__init__ = _switching(interface, name, item.__init__)


def connect() -> None:
    """Takes it that the build is over, and that there is a host."""
    global _is_connected
    _is_connected = True


def _switching(interface: str, name: str, real: Callable[..., Any]) -> Callable[..., Any]:
    early = building.stand_in(interface, name)
    late = absent.stand_in(interface, name) if interface in ABSENT else real
    late = building.without_its_files(interface, name, late)

    def call(*positional: object, **named: object) -> Any:
        return (late if _is_connected else early)(*positional, **named)

    return call
