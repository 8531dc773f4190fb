"""Other modules. The function that is called may do no more than its caller."""

from typing import Any

from saltern_host.imports import modules as _host

from . import _data, _outcome
from ._errors import calls_host

__all__ = ["call", "state"]


@calls_host
def call(function: str, /, *positional: object, **named: object) -> Any:
    """Calls an execution function, as `__salt__[function]` does in Salt. Needs `call`."""
    return _data.decode(_host.execute(function, _data.encode(positional), _data.encode(named)))


@calls_host
def state(function: str, /, **named: object) -> _outcome.Outcome:
    """Runs a state function, as `__states__[function]` does in Salt. Needs `state`."""
    return _outcome.from_host(_host.apply(function, _data.encode(named)))
