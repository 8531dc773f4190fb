"""Decorators for a module's functions."""

import functools
import sys
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def memoize(func: Function) -> Function:
    """Remembers a function's results, until the end of the call."""
    results: dict[str, object] = {}

    @functools.wraps(func)
    def remembering(*args: object, **kwargs: object) -> object:
        if (key := repr((args, sorted(kwargs.items())))) not in results:
            results[key] = func(*args, **kwargs)
        return results[key]

    return remembering


def depends(
    *dependencies: str | bool, fallback_function: Function | None = None
) -> Callable[[Function], Function]:
    """Leaves a function out, or replaces it, unless its file has each name and each test holds."""
    imported = sys._getframe(1).f_globals
    is_met = all(each in imported if isinstance(each, str) else each for each in dependencies)

    def decorate(function: Function) -> Function:
        if is_met:
            return function
        if fallback_function:
            return fallback_function
        vars(function)["_salt_unavailable"] = True
        return function

    return decorate
