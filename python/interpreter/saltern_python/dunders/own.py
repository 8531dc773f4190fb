"""How `__salt__` and its kin reach a library's functions that run in this interpreter, without the host."""

from collections.abc import Callable, Iterable
from typing import Any


class Files:
    """The answers where there is no library. A kind is a folder of Salt's loader, such as `modules`."""

    def served(self, kind: str, name: str) -> Callable[..., Any] | None:
        """The function of this name, if the host leaves it to a file that this interpreter can load."""
        return None

    def offered(self, kind: str, namespace: str) -> Iterable[str]:
        """The names that `served` may know in a module, or in all of them for `*`."""
        return ()

    def obstacles(self, kind: str, name: str) -> Iterable[str]:
        """Why the files that might have served a function did not load."""
        return ()


FILES = Files()
