"""Refusals and failures that the author's code swallowed, or never saw."""

import logging
import sys
from collections.abc import Callable

from . import logs
from .refusals import RAISED, Denied, Refusal

# Exceptions that Python could not raise, as when a file that was never closed cannot be written.
_unraised: list[BaseException] = []


def install(describe: Callable[[BaseException], str]) -> None:
    """Keeps the exceptions that Python cannot raise, or logs them as `describe` spells them."""

    def note(unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(error := unraisable.exc_value, OSError):
            error.add_note("This happened to a file that was left for Python to close.")
            _unraised.append(error)
        elif error:
            logs.write(logging.WARNING, f"Exception ignored:\n{describe(error)}")

    sys.unraisablehook = note


def forget() -> None:
    """Starts a call's record."""
    RAISED.clear()
    _unraised.clear()


def raise_hidden(was_seen: Callable[[BaseException], bool]) -> None:
    """Fails the call if its author never had the chance to learn that something did not happen.

    `glob` and `os.walk`, for instance, take a folder that they may not read for an empty one.
    """
    denials = (error for error in RAISED if isinstance(error, Denied))
    for error in (*_unraised, *(error for error in denials if not was_seen(error))):
        raise error


def warn(place: Callable[[Refusal], str], but: BaseException | None = None) -> list[str]:
    """Logs each refusal that was caught, with the author's `place`, and returns those warnings."""
    # A package's own exception quotes the refusal, perhaps with its line ends escaped.
    caught = (it for it in RAISED if but is None or str(it).partition("\n")[0] not in str(but))
    warnings = list(dict.fromkeys(f"{place(e)} went on after this: {e}" for e in caught))
    for warning in warnings:
        logs.write(logging.WARNING, warning)
    return warnings
