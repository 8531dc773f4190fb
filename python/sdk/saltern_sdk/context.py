"""What the minion knows. A key is a path such as `nginx:ports:0`; the empty key is everything."""

from typing import Any

from saltern_host.imports import context as _host
from saltern_host.imports.context import Call, current

from . import _data
from ._errors import calls_host

__all__ = ["Call", "current", "grain", "is_test", "option", "pillar"]


def is_test() -> bool:
    """Whether this is a dry run, in which the host denies every change."""
    return current().test


@calls_host
def grain(key: str, default: object = None) -> Any:
    """A grain. Needs `grain`."""
    return _found(_host.grain(key), default)


@calls_host
def pillar(key: str, default: object = None) -> Any:
    """A pillar value. Needs `pillar`."""
    return _found(_host.pillar(key), default)


@calls_host
def option(key: str, default: object = None) -> Any:
    """A minion option. Needs `option`."""
    return _found(_host.option(key), default)


def _found(text: str | None, default: object) -> Any:
    return default if text is None else _data.decode(text)
