"""Linux's numbers in place of WASI's, where `ENOENT` is 44."""

import errno
import gc
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from saltern_build import ERRORS, OPEN_FLAGS

_TEXTS: dict[int, str] = dict(ERRORS.values())
_NUMBERS = {text: number for number, text in _TEXTS.items()}


def install() -> None:
    """Corrects `errno`, `os.strerror` and the flags of `os.open`."""
    # CPython's own table, by which `OSError(2, ...)` is a `FileNotFoundError`. It has no name.
    (classes,) = (
        table
        for table in gc.get_referrers(FileNotFoundError)
        if isinstance(table, dict) and table.get(errno.ENOENT) is FileNotFoundError
    )
    by_name = {name: classes.get(getattr(errno, name, None)) for name in ERRORS}
    classes.clear()
    classes.update({ERRORS[name][0]: kind for name, kind in by_name.items() if kind})

    vars(errno).update({name: number for name, (number, _) in ERRORS.items()})
    vars(errno)["errorcode"] = {number: name for name, (number, _) in reversed(ERRORS.items())}
    for name in [name for name in vars(os) if name.startswith("O_")]:
        delattr(os, name)
    vars(os).update(OPEN_FLAGS)
    provide(os, strerror)


def provide(module: ModuleType, *functions: Callable[..., Any], **others: object) -> None:
    """Puts functions into a module under their own names, and other things under those given."""
    vars(module).update({function.__name__: function for function in functions}, **others)


def strerror(code: int, /) -> str:
    """`os.strerror`."""
    return _TEXTS.get(code, f"Unknown error {code}")


def error(number: int, filename: object = None, other: object = None) -> OSError:
    """The exception that CPython raises when a system call fails so."""
    names = () if filename is None else (filename,) if other is None else (filename, None, other)
    return OSError(number, strerror(number), *names)


def number_of(text: str) -> int | None:
    """The error that the system describes in these words."""
    return _NUMBERS.get(text)
