"""What the sandbox refuses, and the record that keeps a refusal from going unnoticed.

Python code catches exceptions broadly, and under Salt none of these would have been raised.
"""

import errno
import sys
import traceback

from .. import _errors

# Each one that was raised in this call, in order.
RAISED: list["Refusal"] = []


class Refusal(Exception):
    """Something that would have worked under Salt."""

    # Where it was raised. Its own traceback reaches up only to where it is caught.
    stack: traceback.StackSummary

    def __init_subclass__(cls) -> None:
        # A traceback then shows its name alone.
        cls.__module__ = "builtins"

    def recorded(self) -> "Refusal":
        """Adds it to the record."""
        frames = traceback.walk_stack(sys._getframe())
        self.stack = traceback.StackSummary.extract(frames, lookup_lines=False)
        self.stack.reverse()
        RAISED.append(self)
        return self


class Denied(PermissionError, Refusal, _errors.Denied):
    """The policy forbids it, or this is a dry run."""

    def __str__(self) -> str:
        return str(self.strerror)


class Unsupported(NotImplementedError, Refusal):
    """The sandbox has no way to do it. It is no `OSError`, which would pass for an answer."""


class RefusedImport(ImportError, Refusal):
    """The policy does not let this file import that one."""


def denied(message: str, filename: object = None) -> Refusal:
    """The exception for a denial, in the host's words."""
    return Denied(errno.EACCES, message, filename).recorded()


def unsupported(what: str, remedy: str = "") -> Refusal:
    """The exception for something that cannot be done here."""
    return Unsupported(f"Saltern's Python does not support {what}. {remedy}".strip()).recorded()


def refuse_options(function: str, **options: object) -> None:
    """Raises if any of these options, which cannot be honoured, was given."""
    for name, value in options.items():
        if value is not None:
            raise unsupported(f"the argument {name} of {function}")
