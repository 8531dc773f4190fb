"""What is at a path, in the forms of `os.stat` and `os.scandir`."""

import errno
import os
import stat
from collections.abc import Iterator
from typing import Any, Self

from saltern_host.imports import file

from . import paths, pending
from .paths import Path

_TYPES = {
    file.Kind.FILE: stat.S_IFREG,
    file.Kind.DIRECTORY: stat.S_IFDIR,
    file.Kind.SYMLINK: stat.S_IFLNK,
    file.Kind.FIFO: stat.S_IFIFO,
    file.Kind.SOCKET: stat.S_IFSOCK,
    file.Kind.CHARACTER_DEVICE: stat.S_IFCHR,
    file.Kind.BLOCK_DEVICE: stat.S_IFBLK,
}
_BLOCK = 4096


def find(path: Path, follow: bool = True) -> file.Metadata | None:
    """What is at a path, if anything."""
    pending.settle()
    at = paths.to_host(path)
    if at == paths.AUTHORITIES:
        return file.Metadata(file.Kind.FILE, 0o444, 0, 0, None, None, 0, 0, 0, 1, 0, 0, 0, None)
    # The host disregards a final slash, with which Linux follows a link and insists on a folder.
    wants_folder = at.endswith("/")
    with paths.about(path):
        found = file.stat(at, follow or wants_folder)
    if found and wants_folder and found.kind != file.Kind.DIRECTORY:
        raise paths.fail(errno.ENOTDIR, path)
    return found


def existing(path: Path, follow: bool = True) -> file.Metadata:
    """What is at a path, or the error for there being nothing."""
    if found := find(path, follow):
        return found
    require_folder_of(path)
    raise paths.fail(errno.ENOENT, path)


def require_folder_of(path: Path) -> None:
    """Raises unless the folder that would hold a path exists."""
    folder = asked = os.path.dirname(paths.to_host(path).rstrip("/")) or "/"
    with paths.about(path):
        while not (found := file.stat(folder, True)) and folder not in ("/", "."):
            folder = os.path.dirname(folder)
    if found and found.kind != file.Kind.DIRECTORY:
        raise paths.fail(errno.ENOTDIR, path)
    if folder != asked:
        raise paths.fail(errno.ENOENT, path)


def result(found: file.Metadata) -> os.stat_result:
    """The host's metadata as Python's."""
    times = {"st_atime": found.accessed, "st_mtime": found.modified, "st_ctime": found.changed}
    identity = (found.inode, found.device, found.links, found.uid, found.gid)
    fields = (_TYPES[found.kind] | found.mode, *identity, found.size, *map(int, times.values()))
    exact = {f"{name}_ns": round(time * 1e6) * 1000 for name, time in times.items()}
    return os.stat_result(fields, times | exact | {"st_blksize": _BLOCK})


class DirEntry:
    """`os.DirEntry`."""

    def __init__(self, folder: Any, entry: file.Entry) -> None:
        self.name = paths.from_host(entry.name, folder)
        self.path: str | bytes = os.path.join(folder, self.name)
        self._kind = entry.kind

    def _is(self, kind: file.Kind, follow: bool) -> bool:
        if follow and self.is_symlink():
            found = find(self.path)
            return bool(found and found.kind == kind)
        return bool(self._kind == kind)

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(file.Kind.DIRECTORY, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(file.Kind.FILE, follow_symlinks)

    def is_symlink(self) -> bool:
        return bool(self._kind == file.Kind.SYMLINK)

    def is_junction(self) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return result(existing(self.path, follow_symlinks))

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino

    def __fspath__(self) -> str | bytes:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"


class Scan(Iterator[DirEntry]):
    """What `os.scandir` returns."""

    def __init__(self, folder: Path) -> None:
        pending.settle()
        with paths.about(folder):
            entries = file.list(paths.to_host(folder))
        self._rest = iter([DirEntry(os.fspath(folder), entry) for entry in entries])

    def __next__(self) -> DirEntry:
        return next(self._rest)

    def close(self) -> None:
        self._rest = iter([])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
