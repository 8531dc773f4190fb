"""Functions."""

import functools
from collections.abc import Callable
from typing import Any


def alias_function(
    fun: Callable[..., Any], name: str, doc: str | None = None
) -> Callable[..., Any]:
    """A function under a second name."""

    @functools.wraps(fun)
    def alias(*args: object, **kwargs: object) -> object:
        return fun(*args, **kwargs)

    alias.__name__ = name
    lead = f"\nThis function is an alias of ``{fun.__name__}``.\n"
    alias.__doc__ = doc or lead + (fun.__doc__ or "")
    return alias
