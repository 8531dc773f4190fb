"""Saltern's installed modules, as execution functions."""

from collections.abc import Callable
from typing import Any

from salt.loader.dunder import __context__
from saltext.saltern import bridge, exposure

__virtualname__ = "saltern"


def __virtual__() -> str | tuple[bool, str]:
    return exposure.expose("execution", lambda found: [(it["name"], _wrap(it)) for it in found])


def modules() -> dict[str, Any]:
    """Lists Saltern's installed modules, each with its version and functions.

    CLI Example:

    .. code-block:: bash

        salt '*' saltern.modules
    """
    return {
        module["name"]: {
            "version": module["version"],
            "functions": [it["name"] for it in module["functions"] if it["kind"] == "execution"],
            "states": [it["name"] for it in module["functions"] if it["kind"] == "state"],
        }
        for module in bridge.manifests()
    }


def _wrap(description: exposure.Description) -> Callable[..., object]:
    def function(*args: object, **kwargs: object) -> object:
        named = {key: value for key, value in kwargs.items() if not key.startswith("__pub_")}
        reply = bridge.call(description["name"], args, named)
        if reply.retcode:
            __context__["retcode"] = reply.retcode
        return reply.value

    function.__doc__ = exposure.docstring(description)
    return function
