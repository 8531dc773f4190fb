"""`__proxy__`. The proxy module runs in another interpreter, which holds the connection to the device.

Data crosses as a copy. Any other object stays there, and is used from here through a `Lent`.
"""

import datetime
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from saltern_host.imports import modules

from .. import data
from .functions import Function, ask, exceptions, hand_over
from .knowledge import Knowledge

LENT = "$lent"


def packed(value: object, handle_of: Callable[[object], str]) -> object:
    """A value as data, with a handle in place of each object."""
    if value is None or isinstance(value, str | int | float | bytes | bytearray | datetime.date):
        return value
    if isinstance(value, dict | Knowledge):
        return {key: packed(item, handle_of) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [packed(item, handle_of) for item in value]
    return {LENT: handle_of(value)}


def unpacked(value: object, object_of: Callable[[str], object]) -> Any:
    """The inverse."""
    if isinstance(value, dict):
        if list(value) == [LENT]:
            return object_of(value[LENT])
        return {key: unpacked(item, object_of) for key, item in value.items()}
    return [unpacked(item, object_of) for item in value] if isinstance(value, list) else value


def _send(message: dict[str, object]) -> Any:
    hand_over()
    return data.decode(ask(modules.execute, "__proxy__", "[]", data.encode(message)))


def _exchange(message: dict[str, Any], args: object, kwargs: object) -> Any:
    answer = _send(message | {"args": packed(args, _handle_of), "kwargs": packed(kwargs, _handle_of)})
    if raised := answer.get("raised"):
        raise _exception(raised)
    return unpacked(answer["value"], lambda handle: Lent(message["function"], handle))


def _handle_of(value: object) -> str:
    if not isinstance(value, Lent):
        raise TypeError(f"a {type(value).__name__} cannot be passed to the proxy module, which takes only data")
    return str(vars(value)["__message"]["handle"])


def _exception(raised: dict[str, Any]) -> BaseException:
    """One of the nearest class that this interpreter has too, and so could be catching."""
    exceptions()
    for module, name in raised["classes"]:
        kind = getattr(sys.modules.get(module), name, None)
        # The proxy module may have less authority, and must not choose what runs here.
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            continue
        try:
            error = kind(*raised["args"])
        except TypeError:
            continue
        error.add_note(f"In the proxy module:\n{raised['trace']}")
        return error
    return RuntimeError(raised["trace"])


def _forwarded(operation: str) -> Function:
    def use(self: "Lent", /, *args: object, **kwargs: object) -> Any:
        return _exchange(vars(self)["__message"] | {"operation": operation}, args, kwargs)

    return use


class Lent:
    """An object of the proxy module's, such as its connection. It can be used until the job ends."""

    def __init__(self, function: str, handle: str) -> None:
        vars(self)["__message"] = {"action": "use", "function": function, "handle": handle}

    __getattr__ = _forwarded("getattr")
    __setattr__ = _forwarded("setattr")
    __getitem__ = _forwarded("getitem")
    __setitem__ = _forwarded("setitem")
    __contains__ = _forwarded("contains")
    __call__ = _forwarded("call")
    __bool__ = _forwarded("bool")
    __len__ = _forwarded("len")
    __str__ = _forwarded("str")
    __enter__ = _forwarded("enter")

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> Any:
        return _forwarded("exit")(self, error and repr(error))

    def __iter__(self) -> Iterator[Any]:
        yield from _forwarded("list")(self)


class Proxy(Mapping[str, Function]):
    """The proxy module's functions, by names such as `rest_sample.ping`. A minion that is no proxy has none."""

    def __init__(self) -> None:
        # It is empty on a proxy that has no settings.
        self.type: str | None = None
        # In the proxy module's own interpreter, its functions.
        self.at_hand: dict[str, Function] | None = None

    def __getitem__(self, name: str) -> Function:
        if self.at_hand is not None:
            return self.at_hand[name]
        if self.type is None:
            raise KeyError(name)
        return lambda *args, **kwargs: _exchange({"action": "call", "function": name}, args, kwargs)

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def __contains__(self, name: object) -> bool:
        return any(name == own for own in self)

    def __iter__(self) -> Iterator[str]:
        if self.at_hand is not None:
            return iter(self.at_hand)
        return iter(_send({"action": "list"}) if self.type else ())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self.type)

    def value(self) -> "Proxy":
        """What Salt's stand-in for its loader would unwrap."""
        return self


PROXY = Proxy()
