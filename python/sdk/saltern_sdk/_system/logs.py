"""Python's `logging`, sent to the minion's log."""

import logging
import warnings
from collections.abc import Callable

from saltern_host.imports import log

from saltern_sdk._errors import valid_text

_LEVELS = (
    (logging.ERROR, log.Level.ERROR),
    (logging.WARNING, log.Level.WARNING),
    (logging.INFO, log.Level.INFO),
    (logging.DEBUG, log.Level.DEBUG),
    (logging.NOTSET, log.Level.TRACE),
)
_SALT_LEVELS = {"garbage": 1, "trace": 5, "profile": 15, "quiet": 1000}


def install(describe: Callable[[BaseException], str]) -> None:
    """Gives loggers Salt's further levels, and has `describe` spell the exceptions they log."""

    class Formatter(logging.Formatter):
        def formatException(self, ei: "logging._SysExcInfoType") -> str:
            return describe(ei[1]) if ei[1] else ""

    for name, level in _SALT_LEVELS.items():
        logging.addLevelName(level, name.upper())
        setattr(logging, name.upper(), level)
        setattr(_Logger, name, _method(level))
    logging.setLoggerClass(_Logger)
    handler = _Handler()
    handler.setFormatter(Formatter())
    logging.basicConfig(level=logging.NOTSET, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Salt compiles a file once, and Saltern for every call.
    warnings.simplefilter("ignore", SyntaxWarning)


def write(level: int, message: str) -> None:
    """Logs a message at one of Python's levels."""
    log.log(
        next(ours for least, ours in _LEVELS if level >= least), valid_text(message.rstrip("\n"))
    )


def _method(level: int) -> Callable[..., None]:
    return lambda logger, *args, **kwargs: logger.log(level, *args, **kwargs)


class _Logger(logging.Logger):
    def _log(self, *args: object, **kwargs: object) -> None:
        # Salt's own option, which adds the traceback only where the log is that detailed.
        level = kwargs.pop("exc_info_on_loglevel", None)
        super()._log(*args, **kwargs)  # type: ignore[arg-type]
        if isinstance(level, int):
            super()._log(level, "The exception was:", (), exc_info=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            write(record.levelno, self.format(record))
        except (TypeError, ValueError, KeyError) as error:
            write(logging.ERROR, f"Cannot log {record.msg!r} with {record.args!r}: {error}")
