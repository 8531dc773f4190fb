"""Paths and programs."""

import os
import shutil
from collections.abc import Iterable

from ..exceptions import CommandNotFoundError
from .stringutils import to_str

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe: str | None = None) -> str | None:
    """Where a program is, on the `PATH` or in the system's usual folders."""
    return shutil.which(exe) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    """Where the first of some programs is that is installed."""
    return next(filter(None, map(which, exes)), None)


def check_or_die(command: str | None) -> None:
    """Raises unless a program is installed."""
    if command is None:
        raise CommandNotFoundError("'None' is not a valid command.")
    if not which(command):
        raise CommandNotFoundError(f"'{command}' is not in the path")


def join(*parts: str | bytes, use_posixpath: bool = False) -> str:
    """Joins parts, of which only the first can be absolute. On Linux every path is POSIX's."""
    if not parts:
        return ""
    first, *rest = (os.path.normpath(to_str(part)) for part in parts)
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))


def expand(path: str) -> str:
    """The real path, with variables and `~` expanded."""
    return os.path.realpath(os.path.expanduser(os.path.expandvars(path)))
