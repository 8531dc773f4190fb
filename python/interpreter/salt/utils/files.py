"""Files."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

from saltern_sdk._system.refusals import refuse_options

TEMPFILE_PREFIX = "__salt.tmp."
LOCAL_PROTOS = ("", "file")
REMOTE_PROTOS = ("http", "https", "ftp", "swift", "s3")
VALID_PROTOS = ("salt", "file", *REMOTE_PROTOS)


def fopen(file: Any, mode: str = "r", *args: Any, binary: bool = False, **kwargs: Any) -> Any:
    """`open`, but with line ends left as they are."""
    if file in (0, 1, 2):
        raise TypeError(f"{file} is not a permitted file descriptor")
    if binary and "b" not in mode:
        mode = mode.replace("t", "") + "b"
    if "b" not in mode:
        kwargs["newline"] = kwargs.get("newline") or ""
    return open(file, mode, *args, **kwargs)


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    """Makes a temporary file. Returns its path, after its descriptor if that stays open."""
    kwargs.setdefault("prefix", TEMPFILE_PREFIX)
    fd, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return fd, path
    os.close(fd)
    return path


def copyfile(source: str, dest: str, backup_mode: str = "", cachedir: str = "") -> None:
    """Replaces a file's contents at a stroke, keeping its mode and owner. A new one is private."""
    refuse_options("copyfile", backup_mode=backup_mode or None)
    with open(source, "rb") as original, open(dest, "wb", opener=_open_privately) as copy:
        shutil.copyfileobj(original, copy)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def safe_rm(tgt: str) -> None:
    """Removes a file if it can."""
    with contextlib.suppress(OSError):
        os.remove(tgt)


def remove(path: str) -> None:
    """Removes a file if it is there."""
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def rm_rf(path: str) -> None:
    """Removes a file, or a folder with all that it holds."""
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    (shutil.rmtree if is_folder else os.remove)(path)


def normalize_mode(mode: object) -> str | None:
    """A mode as four octal digits."""
    if mode is None:
        return None
    return str(mode).strip("\"'").removeprefix("0o").lstrip("0").zfill(4)


def st_mode_to_octal(mode: int) -> str:
    """The last four octal digits of `st_mode`."""
    return oct(mode)[-4:]


def get_umask() -> int:
    """The file creation mask."""
    os.umask(mask := os.umask(0))
    return mask


@contextlib.contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    """Has another file creation mask for a while."""
    old = os.umask(get_umask() if mask is None else mask)
    try:
        yield
    finally:
        os.umask(old)
