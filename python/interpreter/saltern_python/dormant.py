"""The modules that were not imported at build time. No file can be read later, so they wait in memory."""

import io
import marshal
import posix
import sys
import zlib
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType

# For a screen, for developing Python itself, or only the outside of native code that is not here.
_UNWANTED = "antigravity ctypes curses ensurepip idlelib sqlite3 test tkinter turtle turtledemo"


class Dormant:
    """Finds and loads them."""

    def __init__(self) -> None:
        # Each one's compressed code, and its file.
        self._modules: dict[str, tuple[bytes, str]] = {}

    def gather(self, folder: str, package: str = "") -> None:
        """Compiles those in a folder of the build, and below it."""
        for name, path in _sources(folder, package):
            if name not in sys.modules:
                with io.open_code(path) as stream:
                    code = compile(stream.read(), path, "exec", dont_inherit=True)
                self._modules[name] = zlib.compress(marshal.dumps(code), 1), path

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        path = self._modules[name][1]
        is_package = path.endswith("/__init__.py")
        spec = ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code, _ = self._modules[module.__name__]
        exec(marshal.loads(zlib.decompress(code)), vars(module))  # noqa: S102 - it is an import.


def _sources(folder: str, package: str) -> Iterator[tuple[str, str]]:
    """Each module's name and file. `os` would need a host, so this asks WASI."""
    for entry in posix.scandir(folder):
        stem, _, ending = entry.name.partition(".")
        name = f"{package}.{stem}".removeprefix(".").removesuffix(".__init__")
        if name in _UNWANTED.split() or stem == "__main__":
            continue
        if ending == "py":
            yield name, entry.path
        elif entry.is_dir() and stem.isidentifier():
            yield from _sources(entry.path, name)
