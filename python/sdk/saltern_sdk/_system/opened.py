"""Open files. The host has none: it gives a file's contents, and replaces them."""

import errno
import logging
import os
from contextlib import AbstractContextManager

from saltern_host.imports import context, file
from saltern_host.imports.content import Content

from saltern_sdk import _content

from . import linux, logs, paths, pending, status, turns
from .paths import Path
from .refusals import unsupported

_PIECE = 1 << 20


class Opened:
    """`/dev/null`, and what all open files have in common."""

    outlasts_call = False

    def __init__(self, path: Path, flags: int) -> None:
        self.path = path
        # Where it is for the host, until it is removed or replaced.
        self.at: str | None = paths.to_host(path)
        self.flags = flags
        self.position = 0

    def read(self, length: int) -> bytes:
        """Up to `length` bytes, from the position on."""
        return b""

    def write(self, data: bytes) -> None:
        """Writes all of `data` at the position."""

    def size(self) -> int:
        """Its length in bytes."""
        return 0

    def truncate(self, size: int) -> None:
        """Sets its length."""
        raise linux.error(errno.EINVAL)

    def commit(self) -> None:
        """Hands the host what has been written."""

    def close(self) -> None:
        """Commits it, and lets go of it."""
        self.commit()

    def detach(self) -> None:
        """Takes it that the file is about to lose its name."""


class Random(Opened):
    """`/dev/urandom`."""

    def read(self, length: int) -> bytes:
        return os.urandom(length)


class Printed(Opened):
    """The standard output or error, whose lines go to the log."""

    _rest = b""

    def write(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            logs.write(logging.INFO, line.decode(errors="replace"))

    def commit(self) -> None:
        if self._rest:
            self.write(b"\n")


class Folder(Opened):
    """A folder, which is opened only to be synced."""

    def read(self, length: int) -> bytes:
        raise paths.fail(errno.EISDIR, self.path)


class Reading(Opened):
    """A file as it was when it was opened. Its bytes stay on the host until they are read."""

    def __init__(self, path: Path, flags: int) -> None:
        super().__init__(path, flags)
        with paths.about(path):
            self._content = file.open(paths.to_host(path))

    def read(self, length: int) -> bytes:
        with paths.about(self.path):
            data: bytes = self._content.read(self.position, min(length, _PIECE))
        self.position += len(data)
        return data

    def size(self) -> int:
        return int(self._content.size())

    def close(self) -> None:
        self._content.__exit__(None, None, None)


class Writing(Opened):
    """A file whose new bytes gather here. They are written in one change, as late as can be."""

    def __init__(self, path: Path, flags: int, mode: int, found: file.Metadata | None) -> None:
        super().__init__(path, flags)
        self._mode = None if found else paths.new_mode(mode, 0o666)
        is_emptied = not found or bool(flags & os.O_TRUNC)
        # The whole file, if it is needed, and what the host had when that was last true of it.
        self._whole = bytearray() if is_emptied else None
        self._version: object = None
        # Otherwise, what is to follow the bytes that the host has.
        self._appended = bytearray()
        self._is_changed = is_emptied

        # What is going to be refused is refused now, and a lock file is there at once.
        if is_emptied and (context.current().test or flags & os.O_EXCL):
            self.commit()
            return
        with paths.about(path):
            if self._only_appends():
                file.plan_append(paths.to_host(path), b"")
            else:
                with self._contents() as contents:
                    file.plan_write(paths.to_host(path), contents, self._options())
        if is_emptied:
            pending.add(self.commit)

    def read(self, length: int) -> bytes:
        data = bytes(self._bytes()[self.position : self.position + length])
        self.position += len(data)
        return data

    def write(self, data: bytes) -> None:
        if self._only_appends():
            self._appended += data
            self.position += len(data)
        else:
            whole = self._bytes()
            start = len(whole) if self.flags & os.O_APPEND else self.position
            whole += bytes(max(0, start - len(whole)))
            self.position = start + len(data)
            whole[start : self.position] = data
        self._changed()

    def size(self) -> int:
        if self._whole is None and self.at:
            with paths.about(self.path):
                found = file.stat(self.at, True)
            return len(self._appended) + (found.size if found else 0)
        return len(self._bytes())

    def truncate(self, size: int) -> None:
        whole = self._bytes()
        whole[size:] = bytes(max(0, size - len(whole)))
        self._changed()

    def commit(self) -> None:
        pending.discard(self.commit)
        if not self._is_changed or not self.at:
            return
        with paths.about(self.path):
            if self._only_appends():
                file.append(self.at, bytes(self._appended))
            else:
                with self._contents() as contents:
                    file.write(self.at, contents, self._options())
        if self.flags & os.O_APPEND and not self.flags & os.O_RDWR:
            self._whole = None
        self._appended.clear()
        self._mode, self._is_changed, self._version = None, False, self._current_version()

    def detach(self) -> None:
        if self.flags & os.O_RDWR:
            self._bytes()

    def _only_appends(self) -> bool:
        return bool(self.flags & os.O_APPEND) and self._whole is None

    def _changed(self) -> None:
        self._is_changed = True
        pending.add(self.commit)

    def _options(self) -> file.WriteOptions:
        return file.WriteOptions(paths.attributes(self._mode), True, False, False)

    def _contents(self) -> AbstractContextManager[Content]:
        if self._whole is not None or not self.at:
            return _content.of(bytes(self._whole or b""))
        contents: AbstractContextManager[Content] = file.open(self.at)
        return contents

    def _bytes(self) -> bytearray:
        """The whole file, with whatever a program has written to it meanwhile."""
        if self._whole is not None and self._is_changed:
            return self._whole
        version = self._current_version()
        if self.at and version and (self._whole is None or version != self._version):
            with paths.about(self.path):
                self._whole = bytearray(_content.take(file.open(self.at))) + self._appended
            self._appended.clear()
            self._version = version
        elif self._whole is None:
            self._whole = bytearray()
        return self._whole

    def _current_version(self) -> object:
        with paths.about(self.path):
            found = file.stat(self.at, True) if self.at else None
        return found and (found.inode, found.size, found.modified)


_DEVICES = {
    "/dev/null": Opened,
    "/dev/random": Random,
    "/dev/urandom": Random,
    "/dev/stdout": Printed,
    "/dev/stderr": Printed,
}


def open_path(path: Path, flags: int, mode: int) -> Opened:
    """Opens a file as `open(2)` would."""
    at = paths.to_host(path)
    if device := _DEVICES.get(at):
        return device(path, flags)
    if at == paths.AUTHORITIES:
        raise unsupported("reading the minion's authorities", "Give this path to ssl.")
    pending.settle()
    turns.take(path)
    writes = flags & (os.O_WRONLY | os.O_RDWR)
    if not (writes or flags & (os.O_CREAT | os.O_NOFOLLOW | os.O_DIRECTORY) or at.endswith("/")):
        try:
            return Reading(path, flags)
        except (IsADirectoryError, FileNotFoundError):
            pass
    elif writes:
        _ask_to_write(path)

    found = status.find(path, follow=not flags & (os.O_NOFOLLOW | os.O_EXCL))
    if not found:
        status.require_folder_of(path)
        if not flags & os.O_CREAT:
            raise paths.fail(errno.ENOENT, path)
        return Writing(path, flags, mode, None)
    if flags & os.O_CREAT and flags & os.O_EXCL:
        raise paths.fail(errno.EEXIST, path)
    if found.kind == file.Kind.SYMLINK:
        raise paths.fail(errno.ELOOP, path)
    if found.kind == file.Kind.DIRECTORY:
        if writes:
            raise paths.fail(errno.EISDIR, path)
        return Folder(path, flags)
    if flags & os.O_DIRECTORY:
        raise paths.fail(errno.ENOTDIR, path)
    return Writing(path, flags, mode, found) if writes else Reading(path, flags)


def _ask_to_write(path: Path) -> None:
    """Lets a denial name what the file needs, which is `write`, before a mere look is denied."""
    try:
        with paths.about(path):
            file.plan_attributes(paths.to_host(path), paths.attributes(), True)
    except (FileNotFoundError, NotADirectoryError):
        pass
