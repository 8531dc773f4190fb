"""`__utils__`."""

import functools
import importlib
import sys
from collections.abc import Iterator, Mapping

from ..source import describe
from ..tree import TREE, package_of
from . import own
from .functions import Function


class Utilities(Mapping[str, Function]):
    """The tree's `_utils`, then the libraries', and then our own `salt.utils`, by names such as `files.fopen`.

    A file is loaded when its name is asked for. Its `__virtual__` may give it another, so a name
    that is not found loads the rest.
    """

    def __init__(self) -> None:
        self._files: dict[str, dict[str, Function]] = {}
        self._failures: list[str] = []

    def forget(self) -> None:
        """Has the tree's files loaded again."""
        self._files, self._failures = {}, []

    @property
    def _salts(self) -> dict[str, Function]:
        return {
            f"{module.removeprefix('salt.utils.')}.{name}": function
            for module in sys.modules
            if module.startswith("salt.utils.")
            for name, function in vars(sys.modules[module]).items()
            if callable(function) and not name.startswith("_")
        }

    def _file(self, stem: str) -> dict[str, Function]:
        if stem not in self._files:
            self._files[stem] = {}
            try:
                self._files[stem] = _load(stem)
            except Exception as error:  # noqa: BLE001 - as in Salt, it costs only that file's functions.
                self._failures.append(f"_utils/{stem} did not load: {describe(error)}")
        return self._files[stem]

    def _all(self) -> dict[str, Function]:
        return functools.reduce(dict.__or__, map(self._file, TREE.utilities), self._salts)

    def __getitem__(self, name: str) -> Function:
        stem = str(name).partition(".")[0]
        trees = self._file(stem) if stem in TREE.utilities else {}
        function = trees.get(name) or own.FILES.served("utils", str(name))
        if function := function or self._salts.get(name) or self._all().get(name):
            return function
        absence = KeyError(name)
        for failure in (*self._failures, *own.FILES.obstacles("utils", str(name))):
            absence.add_note(failure)
        raise absence

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())


def _load(stem: str) -> dict[str, Function]:
    # `loading` is built on this package.
    loading = sys.modules["saltern_python.loading"]
    module = importlib.import_module(f"{package_of('utils')}.{stem}")
    name = loading.start(module, stem)
    return {f"{name}.{key}": value for key, value in loading.utilities(module).items()}


UTILS = Utilities()
