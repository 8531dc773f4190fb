"""The functions of `os` and `os.path` that take a path."""

import dataclasses
import errno
import os
import sys
from collections.abc import Callable
from typing import Any

from saltern_host.imports import file

from . import descriptors, linux, paths, pending, status
from .descriptors import path_of
from .paths import PROCESS, Path, about, fail, to_host
from .refusals import Denied, refuse_options, unsupported

_FOLDER = file.Kind.DIRECTORY


def install() -> None:
    """Puts them into `os` and `os.path`."""
    linux.provide(os, stat, lstat, access, readlink, listdir, scandir, status.DirEntry)
    linux.provide(os, mkdir, rmdir, remove, rename, symlink, link, unlink=remove, replace=rename)
    linux.provide(os, chmod, chown, lchown, utime, truncate, fchmod=chmod, fchown=chown)
    linux.provide(os, getcwd, getcwdb, chdir, umask)
    linux.provide(os, statvfs, fstatvfs=statvfs, ST_RDONLY=1, ST_NOSUID=2)
    linux.provide(
        os,
        supports_dir_fd=set(),
        supports_effective_ids={access},
        supports_fd={stat, chmod, chown, utime, truncate},
        supports_follow_symlinks={stat, access, chown},
    )
    linux.provide(
        os.path,
        exists=_test(True, *file.Kind),
        lexists=_test(False, *file.Kind),
        isfile=_test(True, file.Kind.FILE),
        isdir=_test(True, _FOLDER),
        islink=_test(False, file.Kind.SYMLINK),
    )


def adapt_library() -> None:
    """Keeps `tempfile` from trying folders out, and others from seeking the build's files."""
    import gettext
    import linecache
    import tempfile
    import tokenize

    search = gettext.find

    def find(domain: str, localedir: Any = None, languages: Any = None, all: bool = False) -> Any:
        return search(domain, localedir, languages if localedir else (), all)

    linux.provide(gettext, find)
    linux.provide(tokenize, _builtin_open=open)

    is_absent = vars(linecache)["_source_unavailable"]
    built_in = ("<frozen ", *(f"{folder}/" for folder in sys.path if folder.strip("/")))
    linux.provide(
        linecache, _source_unavailable=lambda at: is_absent(at) or at.startswith(built_in)
    )
    linux.provide(tempfile, _get_default_tempdir=lambda: os.environ.get("TMPDIR", "/tmp"))


def _look(path: Path | int, follow: bool) -> file.Metadata | None:
    """What is at a path. CPython takes any error for nothing, but a denial is no answer."""
    pending.settle()
    try:
        return status.find(path_of(path), follow)
    except Denied:
        raise
    except (OSError, ValueError):
        return None


def _test(follow: bool, *kinds: file.Kind) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        found = _look(path, follow)
        return bool(found and found.kind in kinds)

    return test


def stat(
    path: Path | int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> os.stat_result:
    refuse_options("os.stat", dir_fd=dir_fd)
    if isinstance(path, int):
        return descriptors.fstat(path)
    return status.result(status.existing(path, follow_symlinks))


def statvfs(path: Path | int) -> os.statvfs_result:
    pending.settle()
    with about(path := path_of(path)):
        found = file.statvfs(to_host(path))
    return os.statvfs_result(dataclasses.astuple(found))


def lstat(path: Path, *, dir_fd: int | None = None) -> os.stat_result:
    return stat(path, dir_fd=dir_fd, follow_symlinks=False)


def access(
    path: Path,
    mode: int,
    *,
    dir_fd: int | None = None,
    effective_ids: bool = False,
    follow_symlinks: bool = True,
) -> bool:
    """Answers by the file's mode. The real and the effective user are always the same."""
    refuse_options("os.access", dir_fd=dir_fd)
    if not (found := _look(path, follow_symlinks)):
        return False
    if os.getuid() == 0:
        return not mode & os.X_OK or found.kind == _FOLDER or bool(found.mode & 0o111)
    shift = 6 if found.uid == os.getuid() else 3 if found.gid == os.getgid() else 0
    return bool(found.mode >> shift & mode == mode)


def readlink(path: Path, *, dir_fd: int | None = None) -> str | bytes:
    refuse_options("os.readlink", dir_fd=dir_fd)
    if (target := status.existing(path, follow=False).target) is None:
        raise fail(errno.EINVAL, path)
    return paths.from_host(target, path)


def scandir(path: Path | int | None = None) -> status.Scan:
    return status.Scan("." if path is None else path_of(path))


def listdir(path: Path | int | None = None) -> list[str | bytes]:
    return [entry.name for entry in scandir(path)]


def mkdir(path: Path, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    refuse_options("os.mkdir", dir_fd=dir_fd)
    pending.settle()
    with about(path):
        file.make_directory(to_host(path), paths.attributes(paths.new_mode(mode, 0o777)))


def rmdir(path: Path, *, dir_fd: int | None = None) -> None:
    refuse_options("os.rmdir", dir_fd=dir_fd)
    if status.existing(path, follow=False).kind != _FOLDER:
        raise fail(errno.ENOTDIR, path)
    with about(path):
        file.remove(to_host(path))


def remove(path: Path, *, dir_fd: int | None = None) -> None:
    refuse_options("os.remove", dir_fd=dir_fd)
    if status.existing(path, follow=False).kind == _FOLDER:
        raise fail(errno.EISDIR, path)
    still_open = descriptors.before_removal(path)
    with about(path):
        file.remove(to_host(path))
    for each in still_open:
        each.at = None


def rename(
    src: Path, dst: Path, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None
) -> None:
    refuse_options("os.rename", src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)
    pending.settle()
    replaced = [] if to_host(src) == to_host(dst) else descriptors.before_removal(dst)
    with about(src, dst):
        file.rename(to_host(src), to_host(dst))
    for each in replaced:
        each.at = None
    descriptors.after_move(src, dst)


def symlink(
    src: Path, dst: Path, target_is_directory: bool = False, *, dir_fd: int | None = None
) -> None:
    """`target_is_directory` means nothing on Linux."""
    refuse_options("os.symlink", dir_fd=dir_fd)
    _require_vacant(src, dst)
    with about(src, dst):
        file.symlink(to_host(dst), paths.spelled(src), paths.attributes())


def link(
    src: Path,
    dst: Path,
    *,
    src_dir_fd: int | None = None,
    dst_dir_fd: int | None = None,
    follow_symlinks: bool = True,
) -> None:
    refuse_options("os.link", src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)
    _require_no_link("os.link", src, follow_symlinks)
    _require_vacant(src, dst)
    with about(src, dst):
        file.hardlink(to_host(dst), to_host(src))


def _require_vacant(source: Path, destination: Path) -> None:
    """The host's links replace what is there."""
    if _look(destination, follow=False):
        raise fail(errno.EEXIST, source, destination)


def _require_no_link(function: str, path: Path | int, follow: bool) -> None:
    if not follow and status.existing(path_of(path), follow).kind == file.Kind.SYMLINK:
        raise unsupported(f"{function} on a symbolic link itself")


def chmod(
    path: Path | int, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    refuse_options("os.chmod", dir_fd=dir_fd)
    _require_no_link("os.chmod", path, follow_symlinks)
    _set(path_of(path), paths.attributes(mode & 0o7777), True)


def chown(
    path: Path | int, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    refuse_options("os.chown", dir_fd=dir_fd)
    user, group = (None if number == -1 else f"{number:d}" for number in (uid, gid))
    _set(path_of(path), file.Attributes(None, user, group), follow_symlinks)


def lchown(path: Path, uid: int, gid: int) -> None:
    chown(path, uid, gid, follow_symlinks=False)


def _set(path: Path, attributes: file.Attributes, follow: bool) -> None:
    pending.settle()
    with about(path):
        file.set_attributes(to_host(path), attributes, follow)


def utime(
    path: Path | int,
    times: tuple[float, float] | None = None,
    *,
    ns: tuple[int, int] | None = None,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
) -> None:
    refuse_options("os.utime", dir_fd=dir_fd)
    _require_no_link("os.utime", path, follow_symlinks)
    if times and ns:
        raise ValueError("utime: you may specify either 'times' or 'ns' but not both")
    seconds = [time / 1e9 for time in ns] if ns else list(map(float, times or ()))
    accessed, modified = seconds or (None, None)
    pending.settle()
    with about(path_of(path)):
        file.set_times(to_host(path_of(path)), accessed, modified)


def truncate(path: Path | int, length: int) -> None:
    fd = os.dup(path) if isinstance(path, int) else os.open(path, os.O_WRONLY)
    try:
        os.ftruncate(fd, length)
    finally:
        os.close(fd)


def getcwd() -> str:
    return PROCESS.folder or _resolved(".")


def getcwdb() -> bytes:
    return os.fsencode(getcwd())


def chdir(path: Path | int) -> None:
    if status.existing(path_of(path)).kind != _FOLDER:
        raise fail(errno.ENOTDIR, path_of(path))
    PROCESS.folder = _resolved(path_of(path))


def _resolved(path: Path) -> str:
    with about(path):
        return os.fsdecode(paths.from_host(file.resolve(to_host(path))))


def umask(mask: int, /) -> int:
    old, PROCESS.umask, PROCESS.has_own_umask = PROCESS.umask, mask & 0o777, True
    return old
