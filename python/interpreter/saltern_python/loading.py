"""Loads a file by the rules of Salt's loader."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from . import dunders
from .source import Source
from .tree import TREE, package_of

Function = Callable[..., Any]


class Declined(Exception):
    """The file's `__virtual__` says that it is not for this machine."""


def execute(source: Source, variables: Mapping[str, object]) -> ModuleType:
    """Runs a file's top level. It has `variables` by then, and they replace its own afterwards."""
    package = package_of(source.kind)
    module = ModuleType(f"{package}.{source.name}")
    module.__file__ = source.path
    module.__package__ = module.__name__ if source.is_package else package
    if source.is_package:
        module.__path__ = []
    sys.modules[module.__name__] = module
    TREE.variables = variables
    vars(module).update(variables)
    exec(source.compile(), vars(module))  # noqa: S102 - it is what this component is for.
    if isinstance(defaults := vars(module).get("__opts__"), dict):
        dunders.OPTS.defaults = defaults
    # Salt gives grains no `__salt__`, so many of them make their own.
    kept = {"__salt__"} if source.kind == "grains" else set()
    vars(module).update({name: variables[name] for name in variables.keys() - kept})
    return module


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
        raise Declined(f"'{stem}' __virtual__ returned False" + (f": {reason}" if reason else ""))
    if answer == stem:
        return stem
    name = vars(module).get("__virtualname__", answer)
    return stem if name is True else str(name)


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
    return found
