"""Salt's data as the JSON that crosses to the host. `wit/types.wit` has the format."""

import base64
import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

_TAGS = ("$bytes", "$float", "$map")


def encode(value: object) -> str:
    """The JSON for a value. A tuple becomes a list, and a dataclass a map."""
    return json.dumps(tagged(value))


def decode(text: str) -> Any:
    """The value that the host sent."""
    return json.loads(text, object_hook=_untagged)


def tagged(value: object) -> object:
    """A value with all that JSON lacks replaced by its tag."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | bytearray):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, list | tuple):
        return [tagged(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return tagged(dataclasses.asdict(value))
    if not isinstance(value, Mapping):
        raise TypeError(f"a {type(value).__name__} is not data that Salt can carry")
    looks_tagged = len(value) == 1 and next(iter(value)) in _TAGS
    if looks_tagged or not all(isinstance(key, str) for key in value):
        return {"$map": [[tagged(key), tagged(item)] for key, item in value.items()]}
    return {key: tagged(item) for key, item in value.items()}


def _untagged(entries: dict[str, Any]) -> object:
    match list(entries.items()):
        case [("$bytes", text)]:
            return base64.b64decode(text)
        case [("$float", text)]:
            return float(text)
        case [("$map", pairs)]:
            return {_hashable(key): item for key, item in pairs}
    return entries


def _hashable(key: object) -> object:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
