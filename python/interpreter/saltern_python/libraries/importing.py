"""Importing from a library. Python's own `PathFinder` does the rest, namespace packages included."""

import _imp
import builtins
import marshal
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import library
from saltern_sdk._system import adapters

from . import folder

Importer = Callable[..., Any]

# Nothing of these works without their native code, and importing them would only take long to fail.
_NATIVE = {"cffi", "cryptography", "psutil", "zmq"}


def install(names: Sequence[str]) -> None:
    """Puts these libraries on `sys.path`."""
    folder.mount()
    adapters.around("distro.distro", _distro)
    # Python's own loader asks WASI. Salt's loader uses it too.
    SourceFileLoader.get_code, SourceFileLoader.get_data = _get_code, _get_data  # type: ignore[method-assign, assignment]
    sys.path_hooks.append(_Finder)
    sys.path += (f"{folder.ROOT}/{name}" for name in names)


def _distro(_: ModuleType, run: adapters.Run) -> None:
    """It looks for `os-release` as it is imported, which would take a grant. Every system has that."""
    isfile, os.path.isfile = os.path.isfile, lambda path: path == "/etc/os-release"
    try:
        run()
    finally:
        os.path.isfile = isfile


def code(path: str) -> CodeType:
    """A file's code, which the host keeps compiled."""
    try:
        compiled: CodeType = marshal.loads(library.bytecode(folder.inner(path)))
    except Err as error:
        raise ImportError(error.value.value, path=path) from None
    _imp._fix_co_filename(compiled, path)  # type: ignore[attr-defined]
    return compiled


@contextmanager
def intercepted(module: ModuleType, importer: Importer) -> Iterator[None]:
    """Hands `importer` the `import` statements of one module: the plain `__import__`, and its arguments."""
    plain = builtins.__import__

    def either(name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        if globals is vars(module):
            return importer(plain, name, globals, *args, **kwargs)
        return plain(name, globals, *args, **kwargs)

    builtins.__import__ = either
    try:
        yield
    finally:
        builtins.__import__ = plain


class _Finder:
    """Finds the modules in one folder."""

    def __init__(self, path: str) -> None:
        if (entries := folder.entries(path)) is None:
            raise ImportError("it is no folder of a library", path=path)
        self._path, self._entries = path, entries

    def find_spec(self, name: str, _: object = None) -> ModuleSpec | None:
        stem = name.rpartition(".")[2]
        if name in _NATIVE and stem in self._entries:
            raise ModuleNotFoundError(f"{name} needs native code, which cannot run here", name=name)
        below = f"{self._path}/{stem}"
        inside = folder.entries(below) if stem in self._entries else None
        if "__init__.py" in (inside or ()):
            return spec_from_file_location(name, f"{below}/__init__.py")
        if f"{stem}.py" in self._entries:
            return spec_from_file_location(name, f"{below}.py")
        if inside is None:
            return None
        portion = ModuleSpec(name, None)
        portion.submodule_search_locations = [below]
        return portion

    def iter_modules(self, prefix: str) -> Iterator[tuple[str, bool]]:
        """For `pkgutil`."""
        for stem in dict.fromkeys(name.removesuffix(".py") for name in self._entries):
            is_module = stem.isidentifier() and stem not in ("__init__", *_NATIVE)
            spec = self.find_spec(stem) if is_module else None
            if spec and spec.loader:
                yield prefix + stem, bool(spec.submodule_search_locations)


def _get_code(loader: SourceFileLoader, _name: str) -> CodeType:
    if loader.path.startswith(folder.ROOT):
        return code(loader.path)
    return compile(_get_data(loader, loader.path), loader.path, "exec", dont_inherit=True)


def _get_data(_loader: SourceFileLoader, path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()
