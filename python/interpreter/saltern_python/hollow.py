"""Native modules of the standard library that this Python lacks, and that much code imports in passing.

They can be imported, so that the rest of such code works. What they would do is refused.
"""

import sys
from types import ModuleType, SimpleNamespace
from typing import NoReturn

from saltern_sdk._system.unavailable import refusing


def _no_library(name: object, *_: object, **__: object) -> NoReturn:
    """Code that tries a shared library expects that it may be missing."""
    raise OSError(f"{name}: Saltern's Python loads no native code")


def _refusing(module: str, functions: str) -> dict[str, object]:
    return {name: refusing(f"{module}.{name}") for name in functions.split()}


_MODULES: dict[str, dict[str, object]] = {
    "_multiprocessing": {"flags": {}},
    "_posixsubprocess": _refusing("_posixsubprocess", "fork_exec"),
    "ctypes": {"__path__": [], "CDLL": _no_library, "cdll": SimpleNamespace(LoadLibrary=_no_library)},
    "ctypes.util": {"find_library": lambda name: None},
    "mmap": _refusing("mmap", "mmap"),
    "pty": _refusing("pty", "fork openpty spawn"),
    "resource": _refusing("resource", "getrlimit getrusage setrlimit"),
    "termios": _refusing("termios", "tcgetattr tcsetattr") | {"error": OSError},
    "tty": _refusing("tty", "setcbreak setraw"),
}


def install() -> None:
    """Adds them."""
    for name, variables in _MODULES.items():
        add(name, variables)


def add(name: str, variables: dict[str, object]) -> None:
    """Makes a module of some variables, as if it had been imported."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(variables)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
