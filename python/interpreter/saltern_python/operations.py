"""What the host can ask for. Each function takes the file and the rest of the request."""

import inspect
import logging
import marshal
from collections.abc import Callable
from typing import Any

from saltern_sdk._system import logs
from saltern_sdk._system.refusals import RAISED, Refusal

from . import data, dunders, kinds, loading, requirements
from .device import act
from .plugins import PLUGINS
from .sharing import Shared
from .source import Source
from .source import describe as traceback

Request = dict[str, Any]

_KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: "positional",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "positional",
    inspect.Parameter.KEYWORD_ONLY: "keyword",
    inspect.Parameter.VAR_POSITIONAL: "args",
    inspect.Parameter.VAR_KEYWORD: "kwargs",
}


class Failure(Exception):
    """Fails the call with this message, and no traceback."""


def describe(source: Source, _: Request) -> object:
    """The module's name and functions, or why it does not load."""
    try:
        plugin = PLUGINS.load(source)
    except loading.Declined as reason:
        return {"name": None, "reason": str(reason), "declined": True, "functions": []}
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the answer.
        return {"name": None, "reason": _reported(error), "functions": []}
    return {
        "name": plugin.names[0],
        "reason": None,
        "aliases": plugin.names[1:],
        "functions": [
            {"name": name, "doc": function.__doc__, "params": _parameters(function)}
            for name, function in plugin.functions.items()
        ],
    }


def imports(source: Source, _: Request) -> object:
    """What the file needs and this component lacks. Nothing of it runs."""
    try:
        return {"missing": requirements.missing(source), "error": None}
    except (SyntaxError, ValueError) as error:
        return {"missing": [], "error": traceback(error)}


def try_imports(source: Source, request: Request) -> object:
    """Runs a library's file as far as its top level, and says what it could not import."""
    # What it logs or is denied now, with no grant and no settings, would only mislead.
    logging.disable()
    try:
        return _lack(source, request)
    finally:
        RAISED.clear()


def _lack(source: Source, request: Request) -> object:
    try:
        module = loading.execute(source, dunders.of(source.kind, request))
    except ImportError as error:
        return {"missing": (error.name or "").partition(".")[0] or None, "error": str(error)}
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the answer.
        return {"error": _reported(error)}
    try:
        loading.start(module, source.name)
    except loading.Declined:
        return {"missing": next(iter(loading.lacks(module)), None)}
    except (Exception, SystemExit):  # noqa: BLE001, S110 - it has no grant yet.
        pass
    return {}


def bytecode(request: Request) -> object:
    """Compiles a library's file. Nothing of it runs."""
    try:
        return marshal.dumps(compile(request["source"], request["path"], "exec", dont_inherit=True))
    except (SyntaxError, ValueError) as error:
        raise Failure(f"Cannot compile {request['path']}: {error}") from None


def call(source: Source, request: Request) -> object:
    """Calls one execution or state function."""
    function = PLUGINS.load(source).functions.get(request["function"].rpartition(".")[2])
    if not function:
        raise Failure(f"{source.path} has no function {request['function']}")
    try:
        return function(*request.get("args", ()), **request.get("kwargs", {}))
    except Exception as error:
        errors = dunders.exceptions()
        reports = (errors.CommandExecutionError, errors.SaltInvocationError)
        if source.kind == "states" or not isinstance(error, reports):
            raise
        # These are how a function reports to its user, or to a state that quotes it.
        raise Failure(str(error)) from None


def call_for_template(source: Source, request: Request) -> object:
    """The same for a template, which can take objects, and sees changes to its arguments."""
    names = ("args", "kwargs") if request["shares_arguments"] else ()
    shared = Shared({name: request[name] for name in names})
    value = shared.tagged(call(source, request))
    return {"value": value, "changes": list(shared.changes())}


def grains(source: Source, _: Request) -> object:
    """Calls every function. As in Salt, one that fails costs only its own grains."""
    try:
        functions = PLUGINS.load(source).functions
    except loading.Declined as reason:
        logs.write(logging.DEBUG, str(reason))
        functions = {}
    found: dict[object, object] = {}
    failures: list[str] = []
    for name, function in functions.items():
        offered = {"grains": dunders.GRAINS, "proxy": dunders.PROXY or None}
        wanted = inspect.signature(function).parameters
        try:
            more = function(**{key: offered[key] for key in offered if key in wanted})
        except Exception as error:
            if len(functions) == 1:
                raise
            failures.append(f"gave no grains from {name}(): {_reported(error)}")
            continue
        if isinstance(more, dict):
            found.update(more)
            dunders.GRAINS.update(more)
    return {"grains": found, "failures": failures}


def render(source: Source, request: Request) -> object:
    """Runs a `#!py` file."""
    run = vars(loading.execute(source, dunders.of("render", request))).get("run")
    if not callable(run):
        raise Failure(f"{source.path} must define a function run() that returns its data")
    return run()


def beacon(source: Source, request: Request) -> object:
    """Validates, polls or closes a beacon."""
    return kinds.beacon(PLUGINS.load(source).functions, request)


def renderer(source: Source, request: Request) -> object:
    """Runs one stage of a pipeline."""
    return kinds.renderer(PLUGINS.load(source).functions, request)


def device(source: Source, request: Request) -> object:
    """Has a proxy module connect, answer a job, or disconnect."""
    return act(source, request["message"])


_FOR_MODULES = (describe, imports, try_imports, call, call_for_template)

ALL: dict[str, Callable[[Source, Request], object]] = {
    operation.__name__: operation for operation in (*_FOR_MODULES, grains, render, beacon, renderer, device)
}


def _reported(error: BaseException) -> str:
    """The traceback of an exception that the user is about to see."""
    if isinstance(error, Refusal) and error in RAISED:
        RAISED.remove(error)
    return traceback(error)


def _parameters(function: loading.Function) -> list[dict[str, object]]:
    return [
        {"name": name, "kind": _KINDS[parameter.kind]}
        | ({} if parameter.default is parameter.empty else {"default": _shown(parameter.default)})
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def _shown(default: object) -> object:
    try:
        return data.decode(data.encode(default))
    except TypeError:
        return repr(default)
