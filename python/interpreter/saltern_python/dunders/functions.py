"""`__salt__` and `__states__`."""

import importlib
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import context, modules, types
from saltern_sdk._system import pending, turns
from saltern_sdk._system.refusals import denied, unsupported

from .. import data
from . import own
from .knowledge import GRAINS, OPTS, PILLAR
from .memory import CONTEXT

Function = Callable[..., Any]

_LOOKUPS = {"grains.get": GRAINS, "pillar.get": PILLAR}
_MISSING = object()
_RESULTS = {types.Status.SUCCEEDED: True, types.Status.FAILED: False, types.Status.PENDING: None}

# States reach it as `sys.modules[__salt__["test.ping"].__module__].__context__`.
__context__ = CONTEXT


def exceptions() -> ModuleType:
    """`salt.exceptions`, which is Salt's own where that is installed."""
    return importlib.import_module("salt.exceptions")


class Functions(Mapping[str, Function]):
    """Other modules' functions. The host looks a name up only when it is called, or asked about."""

    def __init__(self, kind: str, lister: str, call: Function) -> None:
        self._kind = kind
        self._lister = lister
        self._call = call

    def __getitem__(self, name: str) -> Function:
        if served := own.FILES.served(self._kind, name):
            return served

        def function(*args: object, **kwargs: object) -> object:
            try:
                return self._call(name, *args, **kwargs)
            except exceptions().CommandExecutionError as error:
                if name in self:
                    raise
                absence = KeyError(name)
                for reason in (str(error), *own.FILES.obstacles(self._kind, name)):
                    absence.add_note(reason)
            raise absence

        function.__name__ = function.__qualname__ = name.rpartition(".")[2]
        return function

    def __getattr__(self, module: str) -> SimpleNamespace:
        """`salt.cmd.run(...)`, as `#!py` files and templates may spell it."""
        names = [] if module.startswith("_") else self._all(module)
        if not names:
            absence = AttributeError(module)
            if not module.startswith("_"):
                absence.add_note(self._why_not(f"{module}.*"))
            raise absence
        return SimpleNamespace(**{name.partition(".")[2]: self[name] for name in names})

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str) or "." not in name:
            return False
        return bool(own.FILES.served(self._kind, name)) or name in self._list(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all("*"))

    def __len__(self) -> int:
        return len(self._all("*"))

    def __bool__(self) -> bool:
        return True

    def value(self) -> "Functions":
        """What Salt's stand-in for its loader would unwrap."""
        return self

    def missing_fun_string(self, name: str) -> str:
        """Why a function does not exist."""
        return " ".join([f"'{name}' is not available.", *own.FILES.obstacles(self._kind, name)])

    def _why_not(self, name: str) -> str:
        """What the host says of a function that does not exist, such as that its file did not load."""
        try:
            self._call(name)
        except exceptions().CommandExecutionError as error:
            return str(error)
        return ""

    def _all(self, module: str) -> list[str]:
        return sorted({*self._list(f"{module}.*"), *own.FILES.offered(self._kind, module)})

    def _list(self, pattern: str) -> list[str]:
        return list(data.decode(ask(modules.execute, self._lister, data.encode([pattern]), "{}")))


def _execute(function: str, /, *args: object, **kwargs: object) -> object:
    is_plain = len(args) + len(kwargs) <= 2 and kwargs.keys() <= {"default"}
    if function in _LOOKUPS and is_plain and args and args[0] and isinstance(args[0], str):
        return _look_up(function, args[0], *args[1:], **kwargs)
    # It hides something from the log, and the host cannot call it. So nothing is logged.
    if function.startswith("cmd.") and callable(kwargs.pop("log_callback", None)):
        kwargs["output_loglevel"] = "quiet"
    hand_over()
    return data.decode(ask(modules.execute, function, data.encode(args), data.encode(kwargs)))


def _look_up(function: str, key: str, default: object = _MISSING) -> object:
    """Needs a grant for one key, where the function itself would need one for all of them."""
    if (found := _LOOKUPS[function].at(key, default)) is not _MISSING:
        return found
    if function == "pillar.get" and OPTS.get("pillar_raise_on_missing"):
        raise KeyError(f"Pillar key not found: {key}")
    return ""


def _apply(function: str, /, *args: object, **kwargs: object) -> object:
    if len(args) > 1:
        raise unsupported(f"arguments by position after the name, to {function}", "Name them.")
    hand_over()
    named = dict(zip(["name"], args, strict=False), **kwargs)
    outcome: types.Outcome = ask(modules.apply, function, data.encode(named))
    return {
        "name": named.get("name"),
        "changes": data.decode(outcome.changes),
        "result": _RESULTS[outcome.status],
        "comment": outcome.comment,
        **({"warnings": outcome.warnings} if outcome.warnings else {}),
        **data.decode(outcome.extra or "{}"),
    }


def hand_over() -> None:
    """Lets the function that is about to run see all that this one has done."""
    if bool(OPTS["test"]) != context.current().test:
        raise unsupported(
            "calling another function after a change to __opts__['test']",
            "That function would not see the change.",
        )
    pending.settle()
    turns.end()
    CONTEXT.store()


def ask(host: Function, *arguments: str) -> Any:
    """Calls the host, and raises what Salt would."""
    try:
        return host(*arguments)
    except Err as error:
        is_denial = isinstance(error.value, types.Error_Denied)
        kind = denied if is_denial else exceptions().CommandExecutionError
        raise kind(error.value.value) from None


SALT = Functions("modules", "sys.list_functions", _execute)
STATES = Functions("states", "sys.list_state_functions", _apply)
