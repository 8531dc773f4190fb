"""Loading plug-ins. An interpreter that lasts for a job runs the top level of a library's file once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from saltern_host.imports import library

from . import dunders, loading
from .libraries import folder, real_salt
from .source import Source


@dataclass(frozen=True)
class Plugin:
    """A file whose `__virtual__` has agreed."""

    module: ModuleType
    # The first is its own, and the others are aliases.
    names: list[str]
    functions: dict[str, loading.Function]


class Plugins(dunders.own.Files):
    """Loads files, and finds the functions that a library serves itself."""

    def __init__(self) -> None:
        self._files: dict[str, Plugin | BaseException] = {}
        self._served: dict[tuple[str, str], loading.Function | None] = {}
        self._kinds: dict[ModuleType, str] = {}
        self._request: dict[str, Any] = {}

    def begin(self, request: dict[str, Any]) -> None:
        """Gives the files this call's variables, or forgets them if the job has reloaded its modules."""
        if request["generation"] != self._request.get("generation"):
            for kept in (self._files, self._served, self._kinds):
                kept.clear()
        self._request = request
        of_states = dunders.of("states", request)
        for module in (module for module, kind in self._kinds.items() if kind == "states"):
            vars(module).update(of_states)

    def load(self, source: Source) -> Plugin:
        """Raises what kept a file from loading, each time that it is asked for."""
        if source.text is not None:
            return self._start(source)
        if source.path not in self._files:
            self._files[source.path] = loading.Declined(f"{source.path} is still being loaded")
            try:
                self._files[source.path] = self._start(source)
            except (Exception, SystemExit) as error:
                self._files[source.path] = error
                raise
        if isinstance(found := self._files[source.path], BaseException):
            raise found
        return found

    def _start(self, source: Source) -> Plugin:
        module = loading.execute(source, dunders.of(source.kind, self._request))
        real_salt.adapt_plugin(module)
        names = [loading.start(module, source.name), *vars(module).get("__virtual_aliases__", ())]
        if source.text is None:
            self._kinds[module] = source.kind
        loading.check_for_proxy(module, source)
        offers = loading.utilities if source.kind == "utils" else loading.functions
        return Plugin(module, names, offers(module))

    def served(self, kind: str, name: str) -> loading.Function | None:
        if found := self._served.get((kind, name)):
            return found
        namespace, _, short = name.partition(".")
        for plugin in self._loaded(kind, library.candidates(kind, name)):
            if namespace in plugin.names and short in plugin.functions:
                return self._served.setdefault((kind, name), plugin.functions[short])
        return None

    def offered(self, kind: str, namespace: str) -> Iterator[str]:
        for plugin in self._loaded(kind, library.candidates(kind, f"{namespace}.*")):
            names = (name for name in plugin.names if namespace in (name, "*"))
            yield from (f"{name}.{short}" for name in names for short in plugin.functions)

    def obstacles(self, kind: str, name: str) -> Iterator[str]:
        for path in library.candidates(kind, name):
            if isinstance(error := self._files.get(f"{folder.ROOT}/{path}"), BaseException):
                yield f"{path} did not load: {error}"

    def _loaded(self, kind: str, paths: list[str]) -> Iterator[Plugin]:
        for path in paths:
            with suppress(Exception, SystemExit):
                yield self.load(Source.installed(path, kind))


PLUGINS = Plugins()
