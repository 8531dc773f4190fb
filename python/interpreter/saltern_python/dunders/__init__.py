"""The variables that Salt gives a module, such as `__salt__`."""

from typing import Any

from saltern_host.imports import context

from . import own
from .functions import SALT, STATES, exceptions
from .knowledge import GRAINS, OPTS, PILLAR
from .memory import CONTEXT
from .proxy import PROXY
from .utilities import UTILS

__all__ = ["COMMON", "CONTEXT", "GRAINS", "OPTS", "PROXY", "SALT", "exceptions", "own"]
__all__ += ["begin", "end", "forget", "of"]

_DATA = {"salt": SALT, "grains": GRAINS, "pillar": PILLAR, "opts": OPTS}

# Those that every kind of file has.
COMMON: dict[str, object] = {f"__{name}__": value for name, value in _DATA.items()}
COMMON |= {"__context__": CONTEXT, "__utils__": UTILS, "__proxy__": PROXY}


def forget() -> None:
    """Drops what a tree's files have left here."""
    OPTS.defaults = {}
    CONTEXT.forget()
    UTILS.forget()


def begin(keeps_context: bool) -> None:
    """Forgets what an earlier call fetched. With `keeps_context`, `__context__` stays out of the host."""
    for knowledge in (GRAINS, PILLAR, OPTS):
        knowledge.forget()
    call = context.current()
    OPTS.known.update(test=call.test, id=call.minion, saltenv=call.saltenv)
    CONTEXT.is_local = keeps_context


def of(kind: str, request: dict[str, Any]) -> dict[str, object]:
    """The variables for a kind of file."""
    call = context.current()
    variables = dict(COMMON)
    if kind == "states":
        low = request.get("low", {})
        saltenv = low.get("__env__", call.saltenv)
        variables |= {"__states__": STATES, "__low__": low, "__env__": saltenv}
    if kind == "render":
        given = {"saltenv": call.saltenv, "sls": ""} | request.get("context", {})
        variables |= given | _DATA | {"__env__": given["saltenv"], "__sls__": given["sls"]}
    return variables


def end() -> None:
    """Hands the host what later calls are to find."""
    CONTEXT.store()
    CONTEXT.report_exit_code()
