"""Saltern's installed modules, as state functions."""

from collections.abc import Callable
from typing import Any

from salt.exceptions import CommandExecutionError, SaltInvocationError
from salt.loader.context import loader_ctxvar
from salt.loader.dunder import __opts__
from saltext.saltern import bridge, exposure

__virtualname__ = "saltern"

Result = dict[str, Any]

# Salt's engine adds these to a result itself.
_ENGINE_KEYS = ("__id__", "__run_num__", "__sls__", "duration", "start_time")


def __virtual__() -> str | tuple[bool, str]:
    return exposure.expose("state", _wrap_all)


def _wrap_all(found: list[exposure.Description]) -> exposure.Functions:
    for description in found:
        yield description["name"], _wrap(description)
    reacting = {it["name"] for it in found if it["watch"]}
    for module in {exposure.module_of(name) for name in reacting}:
        yield f"{module}.mod_watch", _watcher(module, reacting)


def _wrap(description: exposure.Description) -> Callable[..., Result]:
    def state(name: object, **kwargs: object) -> Result:
        return _run(description["name"], name, kwargs, reacts=False)

    state.__doc__ = exposure.docstring(description)
    return state


def _watcher(module: str, reacting: set[str]) -> Callable[..., Result]:
    def mod_watch(name: object, sfun: str, **kwargs: object) -> Result:
        """Reacts to `watch` and `listen`."""
        function = f"{module}.{sfun}"
        if function not in reacting:
            return _result(name, True, f"{function} has no reaction to changes")
        return _run(function, name, kwargs, reacts=True)

    return mod_watch


def _run(function: str, name: object, kwargs: dict[str, object], *, reacts: bool) -> Result:
    low = loader_ctxvar.get().inject_globals.get("__low__", {})
    data = {key: value for key, value in kwargs.items() if not key.startswith("__")}
    data["name"] = name
    # Salt's own engine keeps state runs apart, and lets those that are `parallel` overlap.
    settings = {"test": bool(data.pop("test", False) or __opts__.get("test")), "concurrent": True}
    saltenv = low.get("saltenv") or low.get("__env__")
    if reacts and low.get("runas"):
        return _result(name, False, f"{function} cannot react to a change with runas")
    try:
        if reacts:
            reply = bridge.call("state.react", [function, data], settings, saltenv)
        else:
            module, _, short = function.partition(".")
            origin = {key: low[key] for key in ("__id__", "__sls__", "runas") if low.get(key)}
            chunk = {**data, **origin, "state": module, "fun": short}
            reply = bridge.call("state.low", [chunk], settings, saltenv)
    except (CommandExecutionError, SaltInvocationError) as error:
        return _result(name, False, str(error))
    if isinstance(reply.value, list):
        return _result(name, False, "\n".join(map(str, reply.value)))
    return {"name": name} | {key: it for key, it in reply.value.items() if key not in _ENGINE_KEYS}


def _result(name: object, result: bool, comment: str) -> Result:
    return {"name": name, "result": result, "comment": comment, "changes": {}}
