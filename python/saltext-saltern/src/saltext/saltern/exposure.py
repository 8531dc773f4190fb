"""Adds the installed modules' functions to Salt's loader.

Salt takes a module's name from a Python file, and these modules have none. So the extension's
own modules add the functions when they are loaded, which Salt does before it calls a name missing.
"""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from salt.exceptions import CommandExecutionError
from salt.loader.context import loader_ctxvar
from saltext.saltern import bridge

log = logging.getLogger(__name__)

Description = dict[str, Any]
Functions = Iterable[tuple[str, Callable[..., object]]]


def expose(kind: str, wrap: Callable[[list[Description]], Functions]) -> str | tuple[bool, str]:
    """Adds what `wrap` makes of the functions of a kind, and gives `__virtual__` its answer."""
    try:
        manifests = bridge.manifests()
    except CommandExecutionError as error:
        log.warning("Saltern's modules are not available: %s", error)
        return False, str(error)
    found = [it for module in manifests for it in module["functions"] if it["kind"] == kind]
    if not found:
        return "saltern"
    loader = loader_ctxvar.get()
    # A sandboxed module must not take a name that Salt's own modules call, so those load first.
    taken = {"saltern", *map(module_of, list(loader))}
    for name, function in wrap(found):
        module = module_of(name)
        if module in taken:
            log.warning("Saltern's %s is left out: Salt has a module %s", name, module)
        elif not _is_disabled(loader, module):
            loader[name] = function
            loader.loaded_modules.add(module)
    return "saltern"


def module_of(function: str) -> str:
    """The first part of a function's name."""
    return function.partition(".")[0]


def docstring(function: Description) -> str:
    """What `sys.doc` shows for a function of a manifest."""
    parameters = (f"{param['name']}\n    {param['doc']}".rstrip() for param in function["params"])
    return "\n\n".join([function["doc"], *parameters])


def _is_disabled(loader: Any, module: str) -> bool:
    return module in loader.disabled or bool(loader.whitelist and module not in loader.whitelist)
