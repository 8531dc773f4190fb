"""Decorators for functions that need a program."""

import functools
from collections.abc import Callable, Sequence

from ...exceptions import CommandNotFoundError
from .. import path
from . import Function


def which(exe: str) -> Callable[[Function], Function]:
    """Has a function fail unless a program is installed."""
    return _needing([exe], f"The '{exe}' binary was not found in $PATH.")


def which_bin(exes: Sequence[str]) -> Callable[[Function], Function]:
    """Has a function fail unless one of some programs is installed."""
    quoted = [f"'{exe}'" for exe in exes]
    return _needing(exes, f"None of provided binaries({quoted}) were found in $PATH.")


def _needing(programs: Sequence[str], message: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checked(*args: object, **kwargs: object) -> object:
            if not path.which_bin(programs):
                raise CommandNotFoundError(message)
            return function(*args, **kwargs)

        return checked

    return decorate
