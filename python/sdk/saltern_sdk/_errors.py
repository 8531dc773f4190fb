"""Errors, and their form on the host's side."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from componentize_py_types import Err
from saltern_host.imports import types

P = ParamSpec("P")
T = TypeVar("T")

# What must come before each call to the host, such as writing what `open` has gathered.
BEFORE_HOST: list[Callable[[], None]] = []


class Error(Exception):
    """Fails the call with this message alone. Any other exception shows a traceback too."""


class Denied(Error):
    """The manifest or the policy forbids it, or this is a dry run."""


class NotFound(Error):
    """What was named does not exist."""


def from_host(error: types.Error) -> Error:
    """The exception for an error that the host returned."""
    if isinstance(error, types.Error_Denied):
        return Denied(error.value)
    if isinstance(error, types.Error_NotFound):
        return NotFound(error.value)
    return Error(error.value)


def to_host(error: Error) -> types.Error:
    """The error to return to the host for an exception."""
    message = valid_text(str(error))
    if isinstance(error, Denied):
        return types.Error_Denied(message)
    if isinstance(error, NotFound):
        return types.Error_NotFound(message)
    return types.Error_Failed(message)


def valid_text(text: str) -> str:
    """Escapes lone surrogates, which cannot cross to the host."""
    return text.encode(errors="backslashreplace").decode()


def calls_host(call: Callable[P, T]) -> Callable[P, T]:
    """Makes a function raise `Error` where the generated bindings raise `Err`."""

    @functools.wraps(call)
    def translated(*args: P.args, **kwargs: P.kwargs) -> T:
        for prepare in BEFORE_HOST:
            prepare()
        try:
            return call(*args, **kwargs)
        except Err as error:
            # A connection's failure holds its error.
            value: Any = getattr(error.value, "error", error.value)
            raise from_host(value) from None

    return translated
