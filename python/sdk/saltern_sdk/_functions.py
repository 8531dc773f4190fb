"""The decorators, and what they derive from a function: its manifest entry and its call."""

import inspect
import re
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Any, Literal, TypeVar

from . import _data
from ._arguments import Mode, reader
from ._errors import Error
from ._outcome import Outcome
from .needs import Need

Execution = TypeVar("Execution", bound=Callable[..., object])
State = TypeVar("State", bound=Callable[..., Outcome])
Kind = Literal["execution", "state", "beacon"]

# The manifest's kind and type for `*args` and `**kwargs`.
_COLLECTORS: dict[object, dict[str, str]] = {
    Parameter.VAR_POSITIONAL: {"kind": "variadic", "type": "list"},
    Parameter.VAR_KEYWORD: {"kind": "rest", "type": "map"},
}


def function(*needs: Need, name: str | None = None) -> Callable[[Execution], Execution]:
    """Makes a function an execution function. Its docstring is what `sys.doc` shows.

    Args:
        needs: Its capabilities.
        name: Its name, if not the Python one. A name with a dot replaces the module's, too.
    """
    return _declaring("execution", needs, name, None)


def state(
    *needs: Need, name: str | None = None, watch: Callable[..., Outcome] | None = None
) -> Callable[[State], State]:
    """Makes a function a state function.

    Args:
        needs: Its capabilities.
        name: As for `function`.
        watch: A function with the same parameters, which runs when something that the state
            watches or listens to has changed.
    """
    return _declaring("state", needs, name, watch)


def beacon(*needs: Need, name: str | None = None) -> Callable[[Execution], Execution]:
    """Makes a function a beacon, which the daemon polls. It returns a list of events, each a dict.

    Args:
        needs: Its capabilities.
        name: Its name, if not the Python one.
    """
    return _declaring("beacon", needs, name, None)


def _declaring(
    kind: Kind, needs: tuple[Need, ...], name: str | None, watch: Callable[..., Outcome] | None
) -> Callable[[Execution], Execution]:
    if not all(isinstance(need, Need) for need in needs):
        raise TypeError(
            "the decorator takes needs, in parentheses even if there is none: "
            '@function() or @state(needs.write("{name}"))'
        )

    def declare(run: Execution) -> Execution:
        DECLARED.append(Function(kind, name or run.__name__, run, needs, watch))
        return run

    return declare


class Function:
    """A decorated function."""

    def __init__(
        self,
        kind: Kind,
        name: str,
        run: Callable[..., object],
        needs: tuple[Need, ...],
        watch: Callable[..., Outcome] | None,
    ) -> None:
        self.kind, self.name, self.run, self.needs, self.watch = kind, name, run, needs, watch
        self.parameters = inspect.signature(run).parameters
        hints = typing.get_type_hints(run)
        self.readers = {key: reader(hints.get(key, Any)) for key in self.parameters}
        if watch and list(inspect.signature(watch).parameters) != list(self.parameters):
            raise TypeError(f"{watch.__name__} must have the same parameters as {name}")

    def full_name(self, module: str) -> str:
        """Its name as Salt's users write it."""
        if self.kind == "beacon":
            return f"{self.name}.beacon"
        return self.name if "." in self.name else f"{module}.{self.name}"

    def describe(self, module: str) -> dict[str, object]:
        """Its entry in the manifest."""
        doc, docs = _split_docstring(inspect.getdoc(self.run) or "")
        if unknown := docs.keys() - self.parameters.keys():
            raise Error(f"the docstring of {self.name} has {min(unknown)}, which is no parameter")
        return {
            "name": self.full_name(module),
            "kind": self.kind,
            "doc": doc,
            "watch": self.watch is not None,
            "params": [
                {"name": key, "doc": docs.get(key, ""), **self._describe(parameter)}
                for key, parameter in self.parameters.items()
            ],
            "needs": [{"can": it.can, "on": it.on, "when": it.when} for it in self.needs],
        }

    def _describe(self, parameter: Parameter) -> dict[str, Any]:
        if parameter.kind in _COLLECTORS:
            return _COLLECTORS[parameter.kind]
        described, default = {"type": self.readers[parameter.name].name}, parameter.default
        if default is Parameter.empty:
            return {**described, "required": True}
        shown = str(default) if isinstance(default, Mode) else _data.tagged(default)
        return {**described, "default": shown}

    def bind(self, arguments: dict[str, Any]) -> tuple[list[object], dict[str, object]]:
        """The positional and named arguments for `run`, from the host's map by parameter."""
        positional: list[object] = []
        named: dict[str, object] = {}
        for key, parameter in self.parameters.items():
            value = arguments.get(key)
            if parameter.kind is Parameter.VAR_POSITIONAL:
                positional += [self._read(key, item) for item in value or []]
                continue
            if parameter.kind is Parameter.VAR_KEYWORD:
                # Salt adds facts about the job, which need not be of the annotated type.
                for other, item in (value or {}).items():
                    named[other] = item if other.startswith("__") else self._read(key, item, other)
                continue
            # As in Python, an explicit None overrides the default, where the type allows it.
            if value is not None or (key in arguments and self.readers[key].takes_none):
                value = self._read(key, value)
            elif parameter.default is Parameter.empty:
                raise Error(f"Argument '{key}' is required")
            else:
                value = parameter.default
            if parameter.kind is Parameter.KEYWORD_ONLY:
                named[key] = value
            else:
                positional.append(value)
        return positional, named

    def _read(self, parameter: str, value: object, given_as: str | None = None) -> object:
        try:
            return self.readers[parameter].read(value)
        except Error as error:
            raise Error(f"Argument '{given_as or parameter}': {error}") from None


DECLARED: list[Function] = []


def _split_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The text without its `Args:` section, and what that says of each parameter."""
    section = re.search(r"^Args:\n((?: +.*\n?|\n)+)", text, re.MULTILINE)
    if not section:
        return text, {}
    lines = inspect.cleandoc("\n" + section[1])
    entries = re.findall(r"^\**(\w+)(?: \(.*?\))?:(.*(?:\n .*)*)", lines, re.MULTILINE)
    rest = text[: section.start()] + text[section.end() :]
    return rest.strip(), {name: " ".join(doc.split()) for name, doc in entries}
