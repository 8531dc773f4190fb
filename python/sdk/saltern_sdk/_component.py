"""The component's exports.

This is imported once, at build time, and the interpreter's memory is then saved. No file can be
read later, so all that a call will need is loaded here.
"""

import importlib
import io
import logging
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from componentize_py_types import Err
from saltern_host.imports import log, types
from saltern_project import NAME

from . import _data, _errors, _loading, _outcome
from ._errors import Error, NotFound
from ._functions import DECLARED, Kind

T = TypeVar("T")

# What the standard library would import at its first use.
_CODECS = ("ascii", "cp1252", "idna", "latin_1", "unicode_escape", "utf_16", "utf_8_sig")
for _name in ("_strptime", *(f"encodings.{codec}" for codec in _CODECS)):
    importlib.import_module(_name)

_loading.load()
_FUNCTIONS = {(function.kind, function.full_name(NAME)): function for function in DECLARED}
_SOURCES = {
    path: (name, Path(path).read_bytes().splitlines())
    for path, name in _loading.own_files().items()
}
_LEVELS = (
    (logging.ERROR, log.Level.ERROR),
    (logging.WARNING, log.Level.WARNING),
    (logging.INFO, log.Level.INFO),
    (logging.NOTSET, log.Level.DEBUG),
)
_MAX_FRAMES = 20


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
    logging.basicConfig(level=logging.DEBUG, format="%(message)s", handlers=[_Log()], force=True)
    sys.stdout = sys.stderr = printed = io.StringIO()
    try:
        function = _FUNCTIONS.get((kind, name))
        run = function and (function.watch if reacts else function.run)
        if not function or not run:
            raise NotFound(f"module {NAME} has no {name}")
        positional, named = function.bind(_data.decode(arguments))
        return convert(run(*positional, **named))
    except Err as error:
        failure = error.value
    except Error as error:
        failure = _errors.to_host(error)
    except BaseException as error:  # noqa: BLE001 - one that escaped would trap, with no message.
        failure = _errors.to_host(Error(_traceback(error)))
    finally:
        for line in printed.getvalue().splitlines():
            log.log(log.Level.INFO, _errors.valid_text(line))
    raise Err(failure)


def _traceback(error: BaseException) -> str:
    """As Python prints it, but with the author's frames alone."""
    frames = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        if source := _SOURCES.get(frame.f_code.co_filename):
            name, lines = source
            line = b"".join(lines[number - 1 : number]).decode(errors="replace").strip()
            frames.append(
                f'  File "{name}", line {number}, in {frame.f_code.co_name}\n    {line}\n'
            )
    heading = "Traceback (most recent call last):\n" if frames else ""
    text = f"{heading}{''.join(frames[-_MAX_FRAMES:])}{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        text += "\nOnly what is imported at the top of a file is built into the module."
    return text


class _Log(logging.Handler):
    """Sends Python's log to the minion's."""

    def emit(self, record: logging.LogRecord) -> None:
        level = next(level for least, level in _LEVELS if record.levelno >= least)
        log.log(level, _errors.valid_text(self.format(record)))
