"""How Salt calls a beacon and a renderer, where that is more than a call of one function."""

import contextlib
import io
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from saltern_host.imports import run
from saltern_sdk import _data

from . import dunders
from .loading import Function

Functions = Mapping[str, Function]

# The mark of a module whose variables are those that the last poll left.
_CURRENT = "__polled__"


def beacon(functions: Functions, request: dict[str, Any]) -> object:
    """Validates a beacon's options, and calls the function in question if they are valid."""
    if "validate" in functions and request["checked"] is not None:
        is_valid, comment = functions["validate"](request["checked"])
        if not is_valid:
            return {"objection": str(comment)}
    if request["function"] == "validate":
        return {}
    function = functions[request["function"]]
    with _lasting(getattr(function, "__globals__", {}), request["identity"]):
        return {"value": function(request["config"])}


@contextlib.contextmanager
def _lasting(variables: dict[str, Any], identity: str) -> Iterator[None]:
    """Carries what a beacon changes in its module's variables over to its next poll.

    Under Salt the module stays loaded, and that is where most beacons keep what they last saw.
    """
    key = f"variables {identity}"
    kept = pickle.loads(_data.decode(text)) if (text := run.get(key)) else {}
    if _CURRENT not in variables:
        variables |= {name: pickle.loads(value) for name, value in kept.items()}
        variables[_CURRENT] = True
    before = dict(_pickled(variables))
    try:
        yield
    finally:
        if changed := dict(_pickled(variables)).items() - before.items():
            run.set(key, _data.encode(pickle.dumps(kept | dict(changed))))


def _pickled(variables: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    for name, value in variables.items():
        if not name.startswith("__") and not callable(value):
            with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):
                yield name, pickle.dumps(value)


def renderer(functions: Functions, request: dict[str, Any]) -> object:
    """Runs one stage of a pipeline. Text passes between stages as a stream, or as a `str`."""
    given = io.StringIO(request["input"]) if request["is_stream"] else request["input"]
    named = {"renderers": _Renderers()} | request["kwargs"]
    value = functions["render"](given, request["saltenv"], request["sls"], **named)
    if isinstance(value, io.IOBase):
        value.seek(0)
        return {"value": value.read(), "is_stream": True}
    return {"value": value, "is_stream": False}


class _Renderers(Mapping[str, Callable[..., object]]):
    """The other renderers, which the host runs."""

    def __getitem__(self, name: str) -> Callable[..., object]:
        def render(given: Any, saltenv: str = "base", sls: str = "", **named: Any) -> object:
            text = given if isinstance(given, str) else given.read()
            # Or it would choose the pipeline again.
            if text.startswith("#!") and not text.startswith("#!/"):
                text = "\n" + text.partition("\n")[2]
            variables = {"sls": sls, **(named.get("context") or {}), "saltenv": saltenv}
            pipeline = f"{name} {named.get('argline', '')}"
            run_pipeline = dunders.SALT["slsutil.renderer"]
            value = run_pipeline(string=text or "\n", default_renderer=pipeline, **variables)
            return io.StringIO(value or "") if name == "jinja" else value

        if name not in iter(self):
            raise KeyError(name)
        return render

    def __iter__(self) -> Iterator[str]:
        yield from dunders.SALT["sys.list_renderers"]()

    def __len__(self) -> int:
        return sum(1 for _ in self)
