"""A proxy module, in the interpreter that holds its connection from job to job.

The host's message names an action. The answer has its `value`, or what it `raised`.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

from saltern_sdk._system.refusals import RAISED, Denied

from . import dunders, loading
from .dunders.proxy import packed, unpacked
from .plugins import PLUGINS
from .source import Source
from .source import describe as traceback

Message = dict[str, Any]

# What a job can do with an object that it was lent.
_OPERATIONS: dict[str, Callable[..., object]] = {
    **{it.__name__: it for it in (getattr, setattr, len, operator.call)},
    **{it.__name__: it for it in (operator.getitem, operator.setitem, operator.contains)},
    "bool": bool,
    "str": str,
    "list": list,
    "enter": lambda it: it.__enter__(),
    "exit": lambda it, error: it.__exit__(error and RuntimeError, error and RuntimeError(error), None),
}

# After one of these, what comes next on the connection may belong to another question.
_BREAKING = (ConnectionError, TimeoutError, EOFError)

# By the number of the job that has them, and by their handles.
_lent: dict[int, dict[str, object]] = {}


def act(source: Source, message: Message) -> dict[str, object]:
    """Does what the host asks."""
    match message["action"]:
        case "open":
            return {"value": _open(source)}
        case "close":
            _own("shutdown", dunders.OPTS)
            return {}
        case "alive":
            # It must not be disturbed while it restarts.
            alive = _own("get_reboot_active") or _own("alive", dunders.OPTS)
            return {"value": bool(alive) if _has("alive") else None}
        case "revive":
            return {"value": _has("alive")}
        case "grains":
            is_wanted = dunders.OPTS["proxy_merge_grains_in_module"] and _own("initialized")
            return {"value": _own("grains") if is_wanted else None}
        case _:
            return _serve(message)


def _has(name: str) -> bool:
    return f"{dunders.PROXY.type}.{name}" in (dunders.PROXY.at_hand or {})


def _own(name: str, *args: object) -> object:
    """Calls a function that a proxy module need not have."""
    return dunders.PROXY[f"{dunders.PROXY.type}.{name}"](*args) if _has(name) else None


def _open(source: Source) -> bool:
    functions = dunders.PROXY.at_hand = {}
    plugin = PLUGINS.load(source)
    functions |= {f"{name}.{short}": it for name in plugin.names for short, it in plugin.functions.items()}
    if not _has("init"):
        raise loading.Declined(f"{source.path} loads as {plugin.names[0]}, and not as {dunders.PROXY.type}")
    _own("init", dunders.OPTS)
    return not _has("initialized") or bool(_own("initialized"))


def _serve(message: Message) -> dict[str, object]:
    """A job's call of a function, or its use of an object."""
    for gone in _lent.keys() - set(message["present"]):
        del _lent[gone]
    lent = _lent.setdefault(message["visitor"], {})

    def lend(value: object) -> str:
        lent[handle := os.urandom(16).hex()] = value
        return handle

    def find(handle: str) -> object:
        if handle not in lent:
            raise ReferenceError("this object belongs to a connection to the device that has ended")
        return lent[handle]

    try:
        args, kwargs = unpacked([message.get("args", []), message.get("kwargs", {})], find)
        if message["action"] == "use":
            value = _OPERATIONS[message["operation"]](find(message["handle"]), *args, **kwargs)
        else:
            value = dunders.PROXY[message["function"]](*args, **kwargs)
    except Denied:
        raise
    except Exception as error:  # noqa: BLE001 - it is raised again in the job.
        return {"raised": _described(error)}
    return {"value": packed(value, lend)}


def _described(error: Exception) -> dict[str, object]:
    RAISED[:] = [refusal for refusal in RAISED if refusal is not error]
    is_plain = all(isinstance(it, str | int) for it in error.args)
    return {
        "classes": [(it.__module__, it.__name__) for it in type(error).__mro__],
        "args": error.args if is_plain else [str(error)],
        "trace": traceback(error),
        "breaks": isinstance(error, _BREAKING),
    }
