"""`open`. The buffers and the text layer are CPython's own."""

import builtins
import errno
import io
import os
import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Any

from . import descriptors, linux, opened, paths
from .paths import Path

Opener = Callable[[Path, int], int]

_FLAGS = {
    "r": 0,
    "w": os.O_CREAT | os.O_TRUNC,
    "x": os.O_CREAT | os.O_EXCL,
    "a": os.O_CREAT | os.O_APPEND,
}
_PIECE = 1 << 20

# Those that may hold bytes that their file has not seen.
_buffered: weakref.WeakSet[IO[Any]] = weakref.WeakSet()


def install() -> None:
    """Replaces `open` and the standard streams."""
    linux.provide(builtins, open=open_)
    linux.provide(io, FileIO, open=open_)
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        stream = open_(fd, "w" if fd else "r", 1, errors="backslashreplace", closefd=False)
        vars(sys).update({name: stream, f"__{name}__": stream})


def close_all() -> None:
    """Flushes every stream that is still open, even if some fail."""
    with ExitStack() as stack:
        for stream in list(_buffered):
            stack.callback(_flush, stream)


def _flush(stream: IO[Any]) -> None:
    try:
        stream.flush()
    except ValueError:
        pass  # It is closed, or detached.


class FileIO(io.RawIOBase):
    """`io.FileIO`."""

    closefd = False

    def __init__(
        self, file: Path | int, mode: str = "r", closefd: bool = True, opener: Opener | None = None
    ) -> None:
        purposes = [letter for letter in mode if letter in _FLAGS]
        if len(purposes) != 1:
            raise ValueError("must have exactly one of create/read/write/append mode")
        (purpose,), both = purposes, "+" in mode
        self._reads, self._writes = purpose == "r" or both, purpose != "r" or both
        self.mode = ("r" if purpose == "w" and both else purpose) + "b" + "+" * both
        self.name = file if isinstance(file, int) else os.fspath(file)
        if isinstance(self.name, int):
            self._fd = self.name
        elif not closefd:
            raise ValueError("Cannot use closefd=False with file name")
        else:
            flags = _FLAGS[purpose] | (os.O_RDWR if both else os.O_WRONLY * self._writes)
            self._fd = opener(self.name, flags) if opener else os.open(self.name, flags, 0o666)
        if isinstance(folder := descriptors.get(self._fd), opened.Folder):
            os.close(self._fd)
            raise paths.fail(errno.EISDIR, folder.path)
        self.closefd = closefd
        if purpose == "a":
            self.seek(0, os.SEEK_END)

    def fileno(self) -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        return self._fd

    def readable(self) -> bool:
        return self._reads

    def writable(self) -> bool:
        return self._writes

    def seekable(self) -> bool:
        return True

    def _for(self, purpose: str, is_allowed: bool) -> int:
        if not is_allowed:
            raise io.UnsupportedOperation(f"File not open for {purpose}")
        return self.fileno()

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        data = os.read(self._for("reading", self._reads), len(target))
        target[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: os.read(self._for("reading", self._reads), _PIECE), b""))

    def write(self, data: Any) -> int:
        return os.write(self._for("writing", self._writes), data)

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        return os.lseek(self.fileno(), position, whence)

    def truncate(self, size: int | None = None) -> int:
        size = self.tell() if size is None else size
        os.ftruncate(self._for("writing", self._writes), size)
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            if self.closefd:
                os.close(self._fd)


def open_(
    file: Path | int,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Opener | None = None,
) -> Any:
    """`open`."""
    _check(mode, buffering, encoding=encoding, errors=errors, newline=newline)
    raw = FileIO(file, mode, closefd, opener)
    if not buffering:
        return raw
    layer: Any = io.BufferedWriter if raw.writable() else io.BufferedReader
    size = buffering if buffering > 1 else io.DEFAULT_BUFFER_SIZE
    stream = (io.BufferedRandom if "+" in mode else layer)(raw, size)
    if "b" not in mode:
        stream = io.TextIOWrapper(stream, encoding, errors, newline, buffering == 1)
        vars(stream)["mode"] = mode
    if raw.writable():
        _buffered.add(stream)
    return stream


def _check(mode: str, buffering: int, **text_options: str | None) -> None:
    if not isinstance(mode, str):
        raise TypeError(f"open() argument 'mode' must be str, not {type(mode).__name__}")
    if set(mode) - set("rwxabt+") or len(set(mode)) < len(mode):
        raise ValueError(f"invalid mode: {mode!r}")
    if "b" not in mode:
        if not buffering:
            raise ValueError("can't have unbuffered text I/O")
        return
    if "t" in mode:
        raise ValueError("can't have text and binary mode at once")
    for name, value in text_options.items():
        if value is not None:
            article = "a" if name == "newline" else "an"
            raise ValueError(f"binary mode doesn't take {article} {name} argument")
