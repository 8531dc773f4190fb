"""Arguments."""

import shlex
from collections.abc import Callable
from typing import Any

from ..exceptions import SaltInvocationError
from .data import is_true


def clean_kwargs(**kwargs: object) -> dict[str, object]:
    """Named arguments without Salt's own, such as `__pub_jid`."""
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def invalid_kwargs(invalid_kwargs: Any, raise_exc: bool = True) -> str:
    """Raises, or returns the message, for arguments that a function does not take."""
    if isinstance(invalid_kwargs, dict):
        invalid_kwargs = [f"{name}={value}" for name, value in invalid_kwargs.items()]
    message = f"The following keyword arguments are not valid: {', '.join(invalid_kwargs)}"
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def shlex_split(s: object, **kwargs: Any) -> object:
    """A line's words. What is not text is split already."""
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: object, mapper: Callable[[Any], object] | None = None) -> list[object]:
    """A list, or the items of a text between its commas."""
    items = val if isinstance(val, list) else [item.strip() for item in str(val).split(",")]
    return [mapper(item) if mapper else item for item in items]


def test_mode(**kwargs: object) -> bool:
    """Whether the arguments ask for a dry run."""
    return any(name.lower() == "test" and is_true(value) for name, value in kwargs.items())
