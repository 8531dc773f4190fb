"""Paths on their way to the host, and its errors on their way back."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from componentize_py_types import Err
from saltern_host.imports import file, types

from . import linux
from .refusals import denied

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# Stands for the authorities that the minion trusts, where code wants the name of a file of those.
AUTHORITIES = "/saltern/authorities.pem"

# The host spells a byte that is not UTF-8 as this character plus the byte, and Python as U+DC00 plus it.
_TO_HOST = {0xDC00 + byte: 0x10FF00 + byte for byte in range(0x80, 0x100)}
_FROM_HOST = {theirs: ours for ours, theirs in _TO_HOST.items()}
# The one cause that the host has its own words for.
_CAUSES = {"it is a folder": errno.EISDIR}


@dataclass
class Process:
    """What a process would know of itself. The host may not say."""

    folder: str | None = None
    pid: int | None = None
    umask: int = 0o022
    has_own_umask: bool = False
    # A module that is built with the SDK is promised its turns until its call ends.
    keeps_turns: bool = False


PROCESS = Process()


def to_host(path: Path) -> str:
    """A path as the host takes it. There a leading `~` would be a home folder."""
    if not (text := spelled(path)):
        raise fail(errno.ENOENT, path)
    return os.path.join(spelled(PROCESS.folder or "."), text)


def spelled(path: Path) -> str:
    """A name in the host's spelling."""
    text = os.fsdecode(path)
    if "\0" in text:
        raise ValueError("embedded null byte")
    return text if text.isascii() else text.translate(_TO_HOST)


def from_host(text: str, like: Path = "") -> str | bytes:
    """A name from the host, as text or bytes according to the path that was asked about."""
    name = text.translate(_FROM_HOST)
    return os.fsencode(name) if isinstance(os.fspath(like), bytes) else name


def new_mode(mode: int, usual: int) -> int | None:
    """The mode for something new. The usual one is left to the host, which knows the rules."""
    return None if mode == usual and not PROCESS.has_own_umask else mode & ~PROCESS.umask & 0o7777


def attributes(mode: int | None = None) -> file.Attributes:
    """A mode, with no change of owner."""
    return file.Attributes(mode, None, None)


@contextmanager
def about(path: Path | None, other: Path | None = None) -> Iterator[None]:
    """Turns the host's errors into those of CPython for these paths."""
    try:
        yield
    except Err as failure:
        names = [None if name is None else os.fspath(name) for name in (path, other)]
        raise exception(failure.value, *names) from None


def fail(number: int, path: Path, other: Path | None = None) -> OSError:
    """The exception for a path."""
    return linux.error(number, os.fspath(path), other and os.fspath(other))


def exception(error: types.Error, path: object = None, other: object = None) -> Exception:
    """What CPython would raise for one of the host's errors."""
    if isinstance(error, types.Error_Denied):
        return denied(error.value, path)
    if isinstance(error, types.Error_NotFound):
        return linux.error(errno.ENOENT, path, other)
    # The host's errors carry no number, but end with the system's words for it.
    cause = error.value.rpartition(": ")[2].partition(" (os error ")[0]
    number = linux.number_of(cause) or _CAUSES.get(cause)
    return linux.error(number, path, other) if number else OSError(errno.EIO, error.value)
