"""Imports from the file's own tree: `_utils`, and the files beside it.

As under Salt, they come after the standard library and the installed ones. A relative import goes through the package that
Salt's loader puts a file in, such as `salt.loaded.ext.module`.
"""

import importlib.machinery
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from saltern_sdk._system.refusals import RefusedImport

from .source import Source

Sent = dict[str, Any]


def package_of(kind: str, is_salts: bool = False) -> str:
    """The package of the files of a kind."""
    return f"salt.loaded.{'int' if is_salts else 'ext'}.{'module' if kind == 'modules' else kind}"


class Tree:
    """Finds and loads the files that the host has sent along."""

    def __init__(self) -> None:
        # `None` is a folder without an `__init__.py`.
        self._modules: dict[str, Sent | None] = {}
        self._is_private = False
        # The names in `sys.modules` of the files that have run, and of their folders.
        self.loaded: set[str] = set()
        # What `__utils__` is made of.
        self.utilities: dict[str, None] = {}
        # What each file that is imported starts with, such as `__salt__`.
        self.variables: Mapping[str, object] = {}

    def forget(self) -> None:
        """Has each file sent, and run, again."""
        for name in self.loaded:
            sys.modules.pop(name, None)
        self._modules, self.utilities, self.loaded = {}, {}, set()

    def add(self, file: Source, importable: list[Sent]) -> None:
        """Lets `file` import these."""
        self._is_private = file.is_private
        self._add(package_of(file.kind), None)
        utilities = {sent["name"].partition(".")[0] for sent in importable if sent["kind"] == "utils"}
        for sent in importable:
            name, is_utility = sent["name"], sent["kind"] == "utils"
            top = name.partition(".")[0]
            self._add(f"{package_of(sent['kind'])}.{name}", sent)
            if (is_utility or top not in utilities) and not _is_taken(top):
                self._add(name, sent)
            if is_utility and name == top and not name.startswith("_"):
                self.utilities[name] = None

    def _add(self, name: str, sent: Sent | None) -> None:
        self._modules[name] = sent
        while name := name.rpartition(".")[0]:
            self._modules.setdefault(name, None)

    def has(self, name: str) -> bool:
        """Whether a dotted name starts with that of a file, as far as can be told without running it."""
        return name.partition(".")[0] != "salt" and name.partition(".")[0] in self._modules

    def has_relative(self, name: str, importer: Source) -> bool:
        """Whether there is a file for a name that starts with a dot."""
        path = name.lstrip(".")
        parts = [package_of(importer.kind), *importer.path.removeprefix("salt://").split("/")[1:]]
        whole = ".".join([*parts[: len(path) - len(name)], *filter(None, [path])])
        return whole in self._modules

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self._modules:
            return None
        sent = self._modules[name]
        is_package = not sent or sent["is_package"]
        return importlib.machinery.ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.loaded.add(module.__name__)
        if not (sent := self._modules[module.__name__]):
            return
        if "refusal" in sent:
            raise RefusedImport(f"Cannot import {sent['path']}: {sent['refusal']}").recorded()
        module.__file__ = sent["path"]
        vars(module).update(self.variables)
        exec(Source.of(sent, self._is_private).compile(), vars(module))  # noqa: S102 - it is an import.


def _is_taken(name: str) -> bool:
    return name in sys.stdlib_module_names or name in sys.modules


TREE = Tree()
