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

import atexit
import functools
import gc
import random
import sys
import tempfile

from componentize_py_types import Err
from saltern_build import LISTED
from saltern_host.imports import types
from saltern_sdk._errors import valid_text
from saltern_sdk._system import logs, unnoticed
from saltern_sdk._system.refusals import Denied

from . import data, dunders, importable, loading, operations, source
from .libraries import importing, real_salt
from .plugins import PLUGINS
from .tree import TREE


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
    unnoticed.forget()
    system.begin(request.get("process", {}))
    dunders.PROXY.type = request.get("proxytype")
    _start(tuple(request["libraries"]), request["has_salt"])
    # A tree's file behaves alike whether or not a library is installed: only its imports of those last.
    starts_anew = request["lasts"] and file.text is not None and operation != "device"
    if starts_anew:
        TREE.forget()
        dunders.forget()
    TREE.add(file, request.get("importable", []))
    dunders.begin(keeps_context=operation == "device" or (file.text is None and file.kind != "beacons"))
    PLUGINS.begin(request)
    tempfile.tempdir = request.get("temporary")
    try:
        try:
            result = data.plain(operations.ALL[operation](file, request))
        finally:
            if starts_anew:
                atexit._run_exitfuncs()
            system.end(is_last=not request["lasts"])
            dunders.end()
        unnoticed.raise_hidden(source.was_seen)
    except BaseException as error:
        unnoticed.warn(source.place, but=error)
        raise
    warnings = unnoticed.warn(source.place)
    has_room = operation == "device" or (operation == "call" and file.kind == "states")
    if warnings and has_room and isinstance(result, dict):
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


sys.excepthook = importable.explain_failure
importable.load(LISTED)
system.adapt_library()
logs.install(source.describe)
unnoticed.install(source.describe)
# A collection writes to every object that it visits, and each page written to must be copied.
gc.collect()
gc.freeze()
