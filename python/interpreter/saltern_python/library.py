"""What a file can import. All of it is loaded at build time, since no file can be read later."""

import importlib
import importlib.machinery
import importlib.util
import posix
import sys
import traceback
from collections.abc import Iterable
from types import ModuleType, TracebackType

from . import supplements

# What the standard library and the others would import at their first use.
_LATE = """
    _strptime annotationlib _pylong _colorize _suggestions tokenize jinja2.debug jinja2.ext
    jinja2.constants xml.dom.expatbuilder xml.parsers.expat email.parser email.generator
    email.contentmanager email.headerregistry pathlib.types importlib.abc unicodedata
"""
_CODECS = """
    ascii base64_codec cp437 cp850 cp1250 cp1251 cp1252 hex_codec idna iso8859_1 iso8859_2
    iso8859_15 latin_1 punycode raw_unicode_escape rot_13 unicode_escape utf_7 utf_8_sig utf_16
    utf_16_be utf_16_le utf_32 utf_32_be utf_32_le zlib_codec
"""
_OLD_SIX = "salt.ext.six"


def load(listed: Iterable[str]) -> None:
    """Imports the manual's modules, and fails unless each name that it lists exists."""
    sys.meta_path.append(_OldSix())
    supplements.install()
    for name in (*_LATE.split(), *(f"encodings.{codec}" for codec in _CODECS.split())):
        importlib.import_module(name)
    for entry in listed:
        module, _, names = entry.partition(":")
        loaded = importlib.import_module(module)
        for name in names.split():
            if name not in (*vars(loaded), *vars(loaded).get("__all__", ())):
                raise ImportError(f"the manual lists {module}.{name}, which does not exist")


def explain_failure(kind: type, error: BaseException, trace: TracebackType | None) -> None:
    """Says why the build failed. Python's own way needs `os`, which by now needs a host."""
    places = [f"{frame.f_code.co_filename}:{line}\n" for frame, line in traceback.walk_tb(trace)]
    posix.write(2, f"{''.join(places)}{kind.__name__}: {error}\n".encode())


def seal() -> None:
    """Ends the search for modules on disk, which componentize-py needs until its very end."""
    sys.meta_path.remove(importlib.machinery.PathFinder)
    sys.meta_path.append(_Absent())
    sys.path.clear()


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


class _Absent:
    def find_spec(self, name: str, *_: object) -> None:
        # `importlib.util.find_spec` is how a file asks without importing, and expects `None`.
        if sys._getframe(2).f_globals is vars(importlib.util):
            return
        message = f"No module named {name!r}"
        error = ModuleNotFoundError(message, name=name)
        error.add_note("Saltern's Python has a fixed set of modules: see docs/python-surface.md")
        raise error
