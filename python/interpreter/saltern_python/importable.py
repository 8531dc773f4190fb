"""What any file can import. It is all in memory from the build on, and the usual modules have run."""

import importlib
import importlib.machinery
import importlib.util
import os
import posix
import sys
import traceback
from collections.abc import Iterable
from types import ModuleType, TracebackType

from saltern_sdk._system.paths import PROCESS

from . import hollow, supplements
from .dormant import Dormant

# What the standard library and the others would import at their first use, and what Salt always does.
_LATE = """
    _strptime annotationlib _pylong _colorize _suggestions tokenize jinja2.debug jinja2.ext
    jinja2.constants xml.dom.expatbuilder xml.parsers.expat email.parser email.generator
    email.contentmanager email.headerregistry pathlib.types importlib.abc unicodedata
    asyncio concurrent.futures.thread multiprocessing multiprocessing.util importlib.metadata
    importlib.resources pkgutil http.cookiejar http.cookies mimetypes stringprep
"""
_CODECS = """
    ascii base64_codec cp437 cp850 cp1250 cp1251 cp1252 hex_codec idna iso8859_1 iso8859_2
    iso8859_15 latin_1 punycode raw_unicode_escape rot_13 unicode_escape utf_7 utf_8_sig utf_16
    utf_16_be utf_16_le utf_32 utf_32_be utf_32_le zlib_codec
"""
_OLD_SIX = "salt.ext.six"
_PACKAGES = ("jinja2", "markupsafe", "yaml")


def load(listed: Iterable[str]) -> None:
    """Imports the manual's modules, and fails unless each name that it lists exists."""
    sys.meta_path.append(_OldSix())
    hollow.install()
    # `multiprocessing` asks as it is imported, and there is no host yet.
    PROCESS.folder = "/"
    supplements.install()
    # It works only with the native `datetime`, and ours is the one in Python. `zoneinfo` does without.
    sys.modules["_zoneinfo"] = None  # type: ignore[assignment]
    for name in (*_LATE.split(), *(f"encodings.{codec}" for codec in _CODECS.split())):
        importlib.import_module(name)
    for entry in listed:
        module, _, names = entry.partition(":")
        loaded = importlib.import_module(module)
        for name in names.split():
            if name not in (*vars(loaded), *vars(loaded).get("__all__", ())):
                raise ImportError(f"the manual lists {module}.{name}, which does not exist")
    dormant = Dormant()
    dormant.gather(os.path.dirname(traceback.__file__))
    for name in _PACKAGES:
        dormant.gather(sys.modules[name].__path__[0], name)
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), dormant)


def explain_failure(kind: type, error: BaseException, trace: TracebackType | None) -> None:
    """Says why the build failed. Python's own way needs `os`, which by now needs a host."""
    places = [f"{frame.f_code.co_filename}:{line}\n" for frame, line in traceback.walk_tb(trace)]
    posix.write(2, f"{''.join(places)}{kind.__name__}: {error}\n".encode())


def seal() -> None:
    """Ends the search for modules on disk, which componentize-py needs until its very end."""
    for state in (sys.path, sys.path_hooks, sys.path_importer_cache):
        state.clear()


class _OldSix:
    """Salt carried `six` as `salt.ext.six` for years, and many files still import it so."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if not f"{name}.".startswith(f"{_OLD_SIX}."):
            return None
        return importlib.util.spec_from_loader(name, self)  # type: ignore[arg-type]

    def create_module(self, _: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(name.removeprefix("salt.ext."))
