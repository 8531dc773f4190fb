"""The functions of `os` that take a file descriptor."""

import errno
import itertools
import os
from contextlib import ExitStack
from typing import Any

from saltern_host.imports import file

from . import linux, opened, paths, pending, status
from .opened import Opened
from .paths import Path
from .refusals import refuse_options, unsupported

_table: dict[int, Opened] = {}


def install() -> None:
    """Puts them into `os`, with the three standard streams open."""
    printed = (opened.Printed(f"/dev/{name}", os.O_WRONLY) for name in ("stdout", "stderr"))
    _table.update(enumerate((Opened("/dev/null", os.O_RDONLY), *printed)))
    linux.provide(
        os,
        close,
        read,
        write,
        lseek,
        fsync,
        ftruncate,
        fstat,
        dup,
        isatty,
        open=open_,
        fdatasync=fsync,
    )


def get(fd: int) -> Opened:
    """What a descriptor stands for."""
    if fd not in _table:
        raise linux.error(errno.EBADF)
    return _table[fd]


def path_of(path: Path | int) -> Path:
    """A path, or that of an open file."""
    if not isinstance(path, int):
        return path
    if not (at := get(path).at):
        raise unsupported("this for an open file that has been removed")
    return paths.from_host(at)


def before_removal(path: Path) -> list[Opened]:
    """Prepares the files that are open at a path to outlive their name, and returns them."""
    at = os.path.normpath(paths.to_host(path))
    files = [each for each in _table.values() if each.at and os.path.normpath(each.at) == at]
    for each in files:
        each.detach()
    return files


def after_move(source: Path, destination: Path) -> None:
    """Follows the files that are open at or below a path."""
    old, new = (os.path.normpath(paths.to_host(path)) for path in (source, destination))
    for each in set(_table.values()):
        at = os.path.normpath(each.at or "")
        if at == old or at.startswith(f"{old}/"):
            each.at = new + at.removeprefix(old)


def close_all() -> None:
    """Closes every file, even if some fail."""
    with ExitStack() as stack:
        for fd in reversed(_table):
            if not _table[fd].outlasts_call:
                stack.callback(close, fd)


def add(each: Opened) -> int:
    """Gives it the lowest descriptor that is free."""
    fd = next(fd for fd in itertools.count() if fd not in _table)
    _table[fd] = each
    return fd


def open_(path: Path, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    refuse_options("os.open", dir_fd=dir_fd)
    return add(opened.open_path(path, flags, mode))


def dup(fd: int, /) -> int:
    return add(get(fd))


def close(fd: int) -> None:
    each = get(fd)
    del _table[fd]
    if each not in _table.values():
        each.close()


def read(fd: int, length: int, /) -> bytes:
    if get(fd).flags & os.O_WRONLY:
        raise linux.error(errno.EBADF)
    if not isinstance(get(fd), opened.Reading):
        pending.settle()
    return get(fd).read(length)


def write(fd: int, data: Any, /) -> int:
    if not get(fd).flags & (os.O_WRONLY | os.O_RDWR):
        raise linux.error(errno.EBADF)
    written = memoryview(data).tobytes()
    get(fd).write(written)
    return len(written)


def lseek(fd: int, position: int, whence: int, /) -> int:
    each = get(fd)
    position += each.size() if whence == os.SEEK_END else each.position * (whence == os.SEEK_CUR)
    if position < 0 or whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
        raise linux.error(errno.EINVAL)
    each.position = position
    return position


def fsync(fd: Any) -> None:
    get(fd if isinstance(fd, int) else fd.fileno()).commit()


def ftruncate(fd: int, length: int, /) -> None:
    if length < 0:
        raise linux.error(errno.EINVAL)
    get(fd).truncate(length)


def fstat(fd: int) -> os.stat_result:
    each = get(fd)
    if each.at and isinstance(each, opened.Reading | opened.Writing | opened.Folder):
        return status.result(status.existing(path_of(fd)))
    kind = file.Kind.CHARACTER_DEVICE if each.at else file.Kind.FILE
    owner = (os.getuid(), os.getgid(), None, None)
    return status.result(file.Metadata(kind, 0o600, *owner, each.size(), 0, 0, 0, 0, 0, 0, None))


def isatty(fd: int, /) -> bool:
    return False
