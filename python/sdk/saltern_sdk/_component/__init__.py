"""The component's exports.

This is imported once, at build time, and the interpreter's memory is then saved. No file of the
build can be read later, so all that a call will need is loaded here.

    interfaces    the host's functions, each with what stands in for it
    building      the host of the build, which has only the project and its packages
    absent        the interfaces that the manifest gives no reason to import
    snapshot      loading the author's code, and clearing away what was true only of the build
    tracebacks    errors in terms of the author's files
"""

from collections.abc import Callable
from typing import TypeVar

from componentize_py_types import Err
from saltern_build import NAME
from saltern_host import imports
from saltern_host.imports import types

# `_system` needs the types of all its interfaces, and `build.py` has put the absent ones here.
imports.__path__.append(f"{__path__[0]}/bindings")

from .. import _data, _errors, _outcome
from .. import _system as system
from .._errors import Error, NotFound
from .._functions import DECLARED, Kind
from .._system import unnoticed
from . import interfaces

interfaces.install()

from . import snapshot, tracebacks  # Some of what they import looks at the machine.

T = TypeVar("T")

snapshot.load()
_FUNCTIONS = {(function.kind, function.full_name(NAME)): function for function in DECLARED}


class Functions:
    """`wit/functions.wit`."""

    def execute(self, function: str, arguments: str) -> str:
        """Runs an execution function, or polls a beacon."""
        kind: Kind = "beacon" if ("beacon", function) in _FUNCTIONS else "execution"
        return _call(kind, function, arguments, _data.encode)

    def apply(self, function: str, arguments: str) -> types.Outcome:
        """Runs a state function."""
        return _call("state", function, arguments, _outcome.to_host)

    def react(self, function: str, arguments: str) -> types.Outcome:
        """Runs a state's reaction to `watch`."""
        return _call("state", function, arguments, _outcome.to_host, reacts=True)


def _call(
    kind: Kind, name: str, arguments: str, convert: Callable[[object], T], reacts: bool = False
) -> T:
    try:
        function = _FUNCTIONS.get((kind, name))
        run = function and (function.watch if reacts else function.run)
        if not function or not run:
            raise NotFound(f"module {NAME} has no {name}")
        positional, named = function.bind(_data.decode(arguments))
        return _as_process(lambda: convert(run(*positional, **named)))
    except Err as error:
        failure = error.value
    except Error as error:
        failure = _errors.to_host(error)
    except BaseException as error:  # noqa: BLE001 - one that escaped would trap, with no message.
        failure = _errors.to_host(Error(tracebacks.describe(error)))
    raise Err(failure)


def _as_process(work: Callable[[], T]) -> T:
    """Does `work` between what happens at the start and at the end of a process."""
    interfaces.connect()
    snapshot.seal()
    system.begin({})
    try:
        try:
            result = work()
        finally:
            system.end()
        unnoticed.raise_hidden(tracebacks.was_seen)
    except BaseException as error:
        unnoticed.warn(tracebacks.place, but=error)
        raise
    unnoticed.warn(tracebacks.place)
    return result
