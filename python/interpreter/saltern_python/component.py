"""The component's exports.

This is imported once, at build time, and the interpreter's memory is then saved. Each instance starts
from that copy, so whatever can be done here costs a call nothing. Where libraries are installed, an
instance lasts for many calls.
"""

# isort: off
# It works out what it knows by the name of the platform, and so while that is still WASI.
import sysconfig

sysconfig.get_config_vars()

# Before the rest, since much of the standard library keeps what it finds in `os` as it is imported.
from saltern_sdk import _system as system
# isort: on

import functools
import gc
import logging
import random
import sys
import tempfile

from componentize_py_types import Err
from saltern_build import LISTED
from saltern_host.imports import types
from saltern_sdk._errors import valid_text
from saltern_sdk._system import logs
from saltern_sdk._system.refusals import RAISED, Denied

from . import data, dunders, importable, loading, operations, source
from .libraries import importing, real_salt
from .plugins import PLUGINS
from .tree import TREE

# Exceptions that Python could not raise, as when a file that was never closed cannot be written.
_unraised: list[BaseException] = []


class Functions:
    """`wit/functions.wit`."""

    def execute(self, function: str, arguments: str) -> str:
        """Does one of `operations` to a file."""
        try:
            return _run(function, data.decode(arguments))
        except (operations.Failure, loading.Declined) as error:
            is_denial, message = False, str(error)
        except BaseException as error:  # noqa: BLE001 - one that escaped would trap, with no message.
            is_denial, message = isinstance(error, Denied), source.describe(error)
        kind = types.Error_Denied if is_denial else types.Error_Failed
        raise Err(kind(valid_text(message)))

    def apply(self, function: str, arguments: str) -> types.Outcome:
        """The host runs a state through `execute`, and reads Salt's result itself."""
        raise Err(types.Error_NotFound(f"the Python interpreter has no state {function}"))

    react = apply


def _run(operation: str, request: operations.Request) -> str:
    if operation == "bytecode":
        return data.encode(operations.bytecode(request))
    if operation not in operations.ALL:
        raise operations.Failure(f"this Python interpreter is too old to {operation} a file")
    file = source.Source.of(request, request["is_private"])
    RAISED.clear()
    _unraised.clear()
    system.begin(request.get("process", {}))
    _start(tuple(request["libraries"]), request["has_salt"])
    TREE.add(file, request.get("importable", []))
    dunders.begin(keeps_context=file.text is None and file.kind != "beacons")
    PLUGINS.begin(request)
    tempfile.tempdir = request.get("temporary")
    try:
        try:
            result = data.plain(operations.ALL[operation](file, request))
        finally:
            system.end(is_last=not request["lasts"])
            dunders.end()
        _raise_hidden()
    except BaseException as error:
        _warn_of_refusals(but=error)
        raise
    warnings = _warn_of_refusals()
    if warnings and operation == "call" and file.kind == "states" and isinstance(result, dict):
        own = result.get("warnings") or []
        result["warnings"] = (own if isinstance(own, list) else [own]) + warnings
    try:
        return data.encode(result)
    except TypeError as error:
        raise operations.Failure(f"Cannot return what {file.path} gave: {error}") from None


@functools.cache
def _start(libraries: tuple[str, ...], has_salt: bool) -> None:
    """Does what an instance needs once, and the build could not do."""
    sys.meta_path.append(TREE)
    importable.seal()
    if has_salt:
        real_salt.install()
    if libraries:
        importing.install(libraries)
        dunders.own.FILES = PLUGINS
    # The build's seed would give every call, on every machine, the same numbers.
    random.seed()


def _raise_hidden() -> None:
    """Fails the call if its author never had the chance to learn that something did not happen.

    `glob` and `os.walk`, for instance, take a folder that they may not read for an empty one.
    """
    denials = (error for error in RAISED if isinstance(error, Denied))
    for error in (*_unraised, *(error for error in denials if not source.was_seen(error))):
        raise error


def _warn_of_refusals(but: BaseException | None = None) -> list[str]:
    caught = (error for error in RAISED if but is None or str(error) != str(but))
    warnings = list(dict.fromkeys(f"{source.place(e)} went on after this: {e}" for e in caught))
    for warning in warnings:
        logs.write(logging.WARNING, warning)
    return warnings


def _note_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    if isinstance(unraisable.exc_value, OSError):
        unraisable.exc_value.add_note("This happened to a file that was left for Python to close.")
        _unraised.append(unraisable.exc_value)
    elif unraisable.exc_value:
        logs.write(logging.WARNING, f"Exception ignored:\n{source.describe(unraisable.exc_value)}")


sys.excepthook = importable.explain_failure
importable.load(LISTED)
system.adapt_library()
logs.install(source.describe)
sys.argv = ["saltern"]
sys.unraisablehook = _note_unraisable
# A collection writes to every object that it visits, and each page written to must be copied.
gc.collect()
gc.freeze()
