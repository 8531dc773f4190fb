"""The libraries' files, as a read-only folder. Packages read their data and their versions from it."""

import functools
import os
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import file, library, types
from saltern_sdk import _content

_TOP = "/saltern"
ROOT = f"{_TOP}/libraries"


def inner(path: str) -> str:
    """The host's name for a path below `ROOT`."""
    return path.removeprefix(ROOT).removeprefix("/")


@functools.cache
def entries(folder: str) -> dict[str, int | None] | None:
    """The size of each file in a folder, and `None` for each folder in it."""
    if not f"{folder}/".startswith(f"{ROOT}/"):
        return {ROOT.removeprefix(f"{_TOP}/"): None} if folder == _TOP else None
    found = library.entries(inner(folder))
    return None if found is None else {entry.name: entry.size for entry in found}


def mount() -> None:
    """Answers for paths in it, beneath `os` and `open`."""

    def route(ours: Callable[..., Any], hosts: Callable[..., Any]) -> Callable[..., Any]:
        def either(path: str, *more: object) -> Any:
            if f"{path}/".startswith(f"{_TOP}/"):
                return ours(os.path.normpath(path), *more)
            return hosts(path, *more)

        return either

    answers: dict[str, Callable[..., Any]] = {
        "stat": _stat,
        "list": _list,
        "open": _open,
        "resolve": lambda path: path,
        "take_turn": lambda path: None,
    }
    for name, ours in answers.items():
        setattr(file, name, route(ours, getattr(file, name)))


def _kind(size: int | None) -> file.Kind:
    return file.Kind.DIRECTORY if size is None else file.Kind.FILE


def _stat(path: str, _follow: bool) -> file.Metadata | None:
    folder, name = os.path.split(path)
    beside = {name: None} if path == _TOP else entries(folder) or {}
    if name not in beside:
        return None
    size = beside[name]
    mode = 0o555 if size is None else 0o444
    inode = hash(path) & 0xFFFF_FFFF
    return file.Metadata(_kind(size), mode, 0, 0, None, None, size or 0, 0, inode, 1, 0, 0, 0, None)


def _list(path: str) -> list[file.Entry]:
    if (found := entries(path)) is None:
        raise Err(types.Error_NotFound(path))
    return [file.Entry(name, _kind(size)) for name, size in found.items()]


def _open(path: str) -> object:
    return _content.of(library.read(inner(path)))
