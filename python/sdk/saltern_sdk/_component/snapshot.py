"""Loads the author's code, and clears away what was true only of the build."""

import contextlib
import encodings
import gc
import importlib
import importlib.machinery
import importlib.util
import mimetypes
import os
import pkgutil
import platform
import posix
import sys
import sysconfig
import tempfile
import traceback
from types import TracebackType

from .. import _errors, _loading
from .. import _system as system
from .._system import clock, environment, linux, logs, paths, pending, unnoticed
from . import tracebacks

# What the standard library would import at its first use.
_LATE = "_pylong _strptime _suggestions ast glob pathlib.types tokenize unicodedata"


def load() -> None:
    """Imports the author's file, with `os` and the rest already as a call will find them."""
    sys.excepthook = _explain_failure
    # The author's own bytecode names their folders, which would stay behind in memory.
    sys.pycache_prefix, sys.dont_write_bytecode = "/nowhere", True
    _load_library()
    system.adapt_library()

    if (entry := importlib.util.find_spec(_loading.ENTRY)) and entry.origin:
        # As it was in the author's own Python.
        paths.PROCESS.folder = os.path.dirname(entry.origin)
    paths.PROCESS.keeps_turns = True
    wasi_variables = os.environ
    environment.begin()
    clock.begin()
    _loading.load()
    tracebacks.remember(_loading.own_files())
    sys.stdout.flush()
    os.fsync(1)

    # componentize-py empties these, and expects no others.
    linux.provide(os, environ=wasi_variables)
    linux.provide(platform, _uname_cache=None)
    linux.provide(tempfile, _name_sequence=None)
    _errors.BEFORE_HOST.append(pending.settle)
    logs.install(tracebacks.describe)
    unnoticed.install(tracebacks.describe)
    unnoticed.forget()
    # A collection writes to every object that it visits, and each page written to must be copied.
    gc.collect()
    gc.freeze()


def _load_library() -> None:
    """Does now what Python's library would put off, until its files are gone."""
    for name in _LATE.split():
        importlib.import_module(name)
    # `requests` tries each of them on a text that names none.
    for codec in pkgutil.iter_modules(encodings.__path__, "encodings."):
        with contextlib.suppress(ImportError):
            importlib.import_module(codec.name)
    # It would look for the machine's tables, which no module has a need for.
    mimetypes.init()
    # It finds its data by the name of the platform, which is about to change.
    sysconfig.get_config_vars()


def seal() -> None:
    """Ends the search for modules on disk, which componentize-py needs until its very end."""
    sys.meta_path[:] = [it for it in sys.meta_path if it is not importlib.machinery.PathFinder]
    sys.path.clear()


def _explain_failure(kind: type, error: BaseException, trace: TracebackType | None) -> None:
    """Says why the build failed. `sys.stderr` leads to a log that is not there yet."""
    files = {frame.f_code.co_filename for frame, _ in traceback.walk_tb(trace)}
    foreign = (path for path in files if tracebacks.is_foreign(path) and os.path.exists(path))
    tracebacks.remember({path: path.split("/", 2)[2] for path in foreign})
    text = f"This failed in the component's Python:\n{tracebacks.describe(error)}\n"
    # componentize-py takes no more.
    posix.write(2, _errors.valid_text(text).encode()[-8000:])
