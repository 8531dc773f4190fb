"""Files, folders and links."""

from saltern_host.imports import content as _contents
from saltern_host.imports import file as _host
from saltern_host.imports.file import Entry, Kind, Metadata

from . import _content
from ._errors import Error, NotFound, calls_host

__all__ = [
    "Entry",
    "Kind",
    "Metadata",
    "append",
    "diff",
    "exists",
    "list_directory",
    "make_directory",
    "make_parents",
    "read_bytes",
    "read_text",
    "remove",
    "remove_tree",
    "rename",
    "set_attributes",
    "stat",
    "symlink",
    "write",
]


@calls_host
def stat(path: str, *, follow: bool = True) -> Metadata | None:
    """What is at `path`, if anything. Needs `stat`."""
    return _host.stat(path, follow)


def exists(path: str) -> bool:
    """Whether something is at `path`, following links. Needs `stat`."""
    return stat(path) is not None


@calls_host
def list_directory(path: str) -> list[Entry]:
    """A folder's entries, sorted by name. Needs `read`."""
    return _host.list(path)


@calls_host
def read_bytes(path: str) -> bytes | None:
    """A file's bytes, or `None` if it is missing. Needs `read`.

    If the call may write the file, no other edit of it comes between now and the call's end.
    """
    _host.take_turn(path)
    try:
        content = calls_host(_host.open)(path)
    except NotFound:
        return None
    return _content.take(content)


def read_text(path: str) -> str | None:
    """A UTF-8 file's text, with its line ends as they are, or `None`. Needs `read`."""
    data = read_bytes(path)
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError as error:
        raise Error(f"{path} is not UTF-8: {error}") from None


@calls_host
def diff(old: str | bytes, new: str | bytes) -> str:
    """A unified diff as Salt prints it, with secrets masked. Needs nothing."""
    with _content.of(old) as before, _content.of(new) as after:
        text = _contents.diff(before, after, "", "")
    return text


@calls_host
def write(
    path: str,
    data: str | bytes,
    *,
    mode: int | None = None,
    user: str | None = None,
    group: str | None = None,
) -> None:
    """Makes or replaces a file, wholly or not at all. Needs `write`, and `chown` for an owner.

    A mode or an owner that is left out stays as it is.
    """
    attributes = _host.Attributes(mode, user, group)
    with _content.of(data) as content:
        _host.write(path, content, _host.WriteOptions(attributes, True, False, False))


@calls_host
def append(path: str, data: str | bytes) -> None:
    """Adds to the end of a file that exists, in place. Needs `write`."""
    _host.append(path, data.encode() if isinstance(data, str) else data)


@calls_host
def set_attributes(
    path: str, *, mode: int | None = None, user: str | None = None, group: str | None = None
) -> None:
    """Changes a mode or an owner. Needs `write`, and `chown` for an owner."""
    _host.set_attributes(path, _host.Attributes(mode, user, group), True)


@calls_host
def make_directory(path: str, *, mode: int | None = None) -> None:
    """Makes one folder. Needs `write`."""
    _host.make_directory(path, _host.Attributes(mode, None, None))


@calls_host
def make_parents(path: str, *, mode: int | None = None) -> list[str]:
    """Makes the missing folders above `path`, and returns them. Needs `parents`."""
    return _host.make_parents(path, _host.Attributes(mode, None, None))


@calls_host
def symlink(path: str, target: str) -> None:
    """Makes a symbolic link at `path`, in place of any link or file there. Needs `link`."""
    _host.symlink(path, target, _host.Attributes(None, None, None))


@calls_host
def rename(source: str, destination: str) -> None:
    """Moves something, replacing a file or an empty folder. Needs `write` on both."""
    _host.rename(source, destination)


@calls_host
def remove(path: str) -> None:
    """Removes a file, a link or an empty folder. Needs `write`."""
    _host.remove(path)


@calls_host
def remove_tree(path: str) -> None:
    """Removes something and all below it, following no link. Needs `write` on all of that."""
    _host.remove_tree(path)
