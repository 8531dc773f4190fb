"""Loads a file by the rules of Salt's loader."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from . import dunders
from .libraries import folder, importing
from .source import Source
from .tree import TREE, package_of

Function = Callable[..., Any]


class Declined(Exception):
    """The file's `__virtual__` says that it is not for this machine."""


def execute(source: Source, variables: Mapping[str, object]) -> ModuleType:
    """Runs a file's top level. It has `variables` by then, and they replace its own afterwards."""
    is_installed = source.text is None
    is_salts = is_installed and folder.inner(source.path).split("/")[1] == "salt"
    package = package_of(source.kind, is_salts)
    module = ModuleType(f"{package}.{source.name}")
    module.__file__ = source.path
    module.__package__ = module.__name__ if source.is_package else package
    if source.is_package:
        module.__path__ = [os.path.dirname(source.path)] if is_installed else []
    sys.modules[module.__name__] = module
    if not is_installed:
        TREE.loaded.add(module.__name__)
    TREE.variables = variables
    vars(module).update(variables)
    with importing.intercepted(module, functools.partial(_import_noting, lacks(module))):
        exec(source.compile(), vars(module))  # noqa: S102 - it is what this component is for.
    if isinstance(defaults := vars(module).get("__opts__"), dict):
        dunders.OPTS.defaults |= defaults
    # Salt gives grains no `__salt__`, so many of them make their own.
    kept = {"__salt__"} if source.kind == "grains" else set()
    vars(module).update({name: variables[name] for name in variables.keys() - kept})
    return module


def lacks(module: ModuleType) -> list[str]:
    """The packages that a file's top level tried to import, and went on without."""
    packages: list[str] = vars(module).setdefault("__lacks__", [])
    return packages


def _import_noting(failed: list[str], plain: importing.Importer, name: str, *args: Any) -> Any:
    try:
        return plain(name, *args)
    except ImportError as error:
        failed.append((error.name or name).partition(".")[0])
        raise


def start(module: ModuleType, stem: str) -> str:
    """Runs `__init__` and `__virtual__`, and returns the name that the module goes by."""
    if inspect.isfunction(initialise := vars(module).get("__init__")):
        initialise(dunders.OPTS)
    if not inspect.isfunction(virtual := vars(module).get("__virtual__")):
        return stem
    answer, reason = virtual(), None
    if isinstance(answer, tuple):
        answer, reason = answer[0], answer[1]
    if not answer:
        text = f"'{stem}' __virtual__ returned False" + (f": {reason}" if reason else "")
        if failed := ", ".join(dict.fromkeys(lacks(module))):
            text += f" (It could not import {failed}.)"
        raise Declined(text)
    if answer == stem:
        return stem
    name = vars(module).get("__virtualname__", answer)
    return stem if name is True else str(name)


def check_for_proxy(module: ModuleType, source: Source) -> None:
    """On a proxy, a file of grains and a proxy module must name its type. As in Salt, no other file need."""
    proxytype, enabled = dunders.PROXY.type, vars(module).get("__proxyenabled__", ())
    if proxytype is None or source.kind not in ("grains", "proxy"):
        return
    if proxytype not in enabled and "*" not in enabled:
        raise Declined(f"'{source.name}' does not have '{proxytype}' or '*' in __proxyenabled__")
    offered = functions(module).keys()
    if source.kind == "proxy" and "module_executors" in offered:
        raise Declined(f"'{source.name}' works through executors, which Saltern does not load")
    if source.kind == "proxy" and not offered >= {"init", "shutdown"}:
        raise Declined(f"'{source.name}' must have the functions init and shutdown")


def functions(module: ModuleType) -> dict[str, Function]:
    """The module's public functions, by the names that `__func_alias__` gives them."""
    variables = vars(module)
    aliases = variables.get("__func_alias__", {})
    found: dict[str, Function] = {}
    for name in variables.get("__load__", variables.get("__all__", sorted(variables))):
        function = getattr(module, name)
        is_function = inspect.isfunction(function) or isinstance(function, functools.partial)
        is_own = is_function and (function.__module__ or "").startswith("salt.loaded.")
        if is_own and not name.startswith("_") and not hasattr(function, "_salt_unavailable"):
            found.setdefault(aliases.get(name, name), function)
    return _with_dependencies(module, found)


def utilities(module: ModuleType) -> dict[str, Function]:
    """Unlike a module, a utility also offers its classes, and what it has imported."""
    public = {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and (inspect.isfunction(value) or inspect.isclass(value))
    }
    return public | functions(module)


def _with_dependencies(module: ModuleType, found: dict[str, Function]) -> dict[str, Function]:
    """Salt's `@depends` only takes notes, and leaves it to the loader to act on them."""
    if not (depends := getattr(sys.modules.get("salt.utils.decorators"), "Depends", None)):
        return found
    _, kind, stem = module.__name__.rsplit(".", 2)
    named = {f"{stem}.{name}": function for name, function in found.items()}
    depends.enforce_dependencies(named, kind, stem)
    return {name.partition(".")[2]: function for name, function in named.items()}
