"""Parts of Salt itself. They can be imported, so that a file's other functions work, but not used."""

import sys
from types import ModuleType
from typing import NoReturn

from saltern_sdk._system.refusals import unsupported

_NAMES = "client config crypt fileclient loader minion output payload runner state wheel"


def _hollow(name: str) -> ModuleType:
    def refuse(attribute: str) -> NoReturn:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        raise unsupported(f"salt.{name}.{attribute}", "It is a part of Salt's own machinery.")

    module = sys.modules[f"salt.{name}"] = ModuleType(f"salt.{name}")
    vars(module)["__getattr__"] = refuse
    return module


MODULES = {name: _hollow(name) for name in _NAMES.split()}
