"""Loads the author's code, both to describe it and inside the component."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

# One name for every project, since a Salt module is often named like one of Python's own.
ENTRY = "module"


def load() -> ModuleType:
    """Imports the author's file, whose decorators then declare its functions."""
    return importlib.import_module(ENTRY)


def own_files() -> dict[str, str]:
    """The author's files that are loaded: their names in the project, by their paths."""
    folder = Path(str(sys.modules[ENTRY].__file__)).parent
    paths = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return {
        path: str(Path(path).relative_to(folder))
        for path in paths
        if path and path.endswith(".py") and Path(path).is_relative_to(folder)
    }
