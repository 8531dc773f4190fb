"""Stand-ins for the host while the module is built.

The top level of a file may read the project and its packages, as many do for their data or their
version. It finds nothing else on the machine, and can change nothing.
"""

import _io
import json
import posix
import posixpath
import stat
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from componentize_py_types import Err
from saltern_host.imports import context, file, types

from .._system.refusals import RAISED, Denied, denied

# Where componentize-py shows Python's library, the SDK, the project and the packages.
_FOLDERS = {f"/{path.split('/')[1]}" for path in sys.path if path.startswith("/")}
# What `platform` and `os.uname` tell. The machine is not known yet.
_GRAINS = {"kernel": "Linux", "cpuarch": "wasm32", "num_cpus": 1}
_variables: dict[str, str | None] = {}


def stand_in(interface: str, name: str) -> Callable[..., Any]:
    """What to do in place of one of the host's functions."""
    return _ANSWERS.get(f"{interface}.{name}", _deny)


def without_its_files(interface: str, name: str, ask: Callable[..., Any]) -> Callable[..., Any]:
    """Has a function tell a call that the build's files are gone, where it would deny them.

    Their paths live on in `__file__`, and `traceback` and `inspect` look there.
    """
    if not (gone := _GONE.get(f"{interface}.{name}")):
        return ask

    def call(path: str, *positional: object, **named: object) -> Any:
        if not any(f"{path}/".startswith(f"{folder}/") for folder in _FOLDERS):
            return ask(path, *positional, **named)
        try:
            # The minion may have a folder of the same name.
            return ask(path, *positional, **named)
        except Denied as error:
            RAISED.remove(error)
        except Err as error:
            if not isinstance(error.value, types.Error_Denied):
                raise
        return gone(path)

    return call


def _deny(*_: object, **__: object) -> NoReturn:
    message = "The top level of a file runs when the module is built, and cannot reach the machine"
    raise denied(f"{message}. Do this in a function")


def _missing(path: str) -> NoReturn:
    raise Err(types.Error_NotFound(path))


def _left_behind(path: str) -> NoReturn:
    reason = "is not in the module, which has only what the top level of a file has read"
    raise Err(types.Error_Failed(f"{posixpath.basename(path)} {reason}"))


def _metadata(kind: file.Kind, size: int = 0) -> file.Metadata:
    mode = 0o555 if kind == file.Kind.DIRECTORY else 0o444
    return file.Metadata(kind, mode, 0, 0, None, None, size, 0, 0, 0, 0, 0, 0, None)


def _folder_or_nothing(path: str) -> file.Metadata | None:
    return _metadata(file.Kind.DIRECTORY) if path in _FOLDERS else None


def _kind(is_folder: bool) -> file.Kind:
    return file.Kind.DIRECTORY if is_folder else file.Kind.FILE


def _stat(path: str, follow: bool) -> file.Metadata | None:
    try:
        found = posix.stat(path)
    except OSError:
        return None
    return _metadata(_kind(stat.S_ISDIR(found.st_mode)), found.st_size)


def _list(path: str) -> list[file.Entry]:
    try:
        entries = sorted(posix.scandir(path), key=lambda entry: entry.name)
    except OSError:
        _missing(path)
    return [file.Entry(entry.name, _kind(entry.is_dir())) for entry in entries]


class _Content:
    """As much of a content as an open file uses. It can outlast the build."""

    def __init__(self, path: str) -> None:
        try:
            with _io.FileIO(path) as stream:
                self._bytes = stream.readall()
        except OSError:
            _missing(path)

    def read(self, start: int, length: int) -> bytes:
        return self._bytes[start : start + length]

    def size(self) -> int:
        return len(self._bytes)

    def __exit__(self, *_: object) -> None:
        self._bytes = b""


def _nothing(*_: object) -> None:
    return None


_ANSWERS: dict[str, Callable[..., Any]] = {
    "clock.utc_offset": lambda time: 0,
    "context.current": lambda: context.Call(False, "", "", None, None, None, 0),
    "context.grain": lambda name: json.dumps(_GRAINS.get(name, "")),
    "file.find_group": _nothing,
    "file.find_user": _nothing,
    "file.list": _list,
    "file.open": _Content,
    "file.resolve": posixpath.normpath,
    "file.stat": _stat,
    "file.take_turn": _nothing,
    # The author has seen it, when the top level ran in their own Python.
    "log.log": _nothing,
    "process.set_variable": _variables.__setitem__,
    "process.variables": lambda: [item for item in _variables.items() if item[1] is not None],
    "process.which": _nothing,
    "run.end_turns": _nothing,
}
_GONE: dict[str, Callable[[str], Any]] = {
    "file.list": _missing,
    "file.open": _left_behind,
    "file.stat": _folder_or_nothing,
    "file.take_turn": _nothing,
}
