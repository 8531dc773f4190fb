"""Salt's execution modules, which files import where they have no `__salt__`, as in grains.

Each function is the one that `__salt__` has.
"""

import functools
import sys
from types import ModuleType

from saltern_python.dunders.functions import SALT, Function


def _forwarding(name: str, target: str) -> ModuleType:
    def forward(function: str) -> Function:
        if function.startswith("_"):
            raise AttributeError(f"Saltern's salt.modules.{name} has no {function}")
        return SALT[f"{target}.{function}"]

    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(module).update(__getattr__=forward, __forwards_to__=target)
    return module


file = _forwarding("file", "file")
network = _forwarding("network", "network")
cmdmod = _forwarding("cmdmod", "cmd")

for _name in ("run", "run_all", "retcode"):
    _quiet = functools.partial(SALT[f"cmd.{_name}"], output_loglevel="quiet")
    setattr(cmdmod, f"_{_name}_quiet", _quiet)
