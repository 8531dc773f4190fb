"""Merging maps."""

import copy
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from saltern_sdk._system.refusals import unsupported


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    """Merges the second map into the first, and returns that."""
    if not (isinstance(dest, Mapping) and isinstance(upd, Mapping)):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = copy.deepcopy(old) + [item for item in new if item not in old]
        dest[key] = new  # type: ignore[index]
    return dest


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    """A copy of the first map, with the second merged into it."""
    return update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def merge_overwrite(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    """Likewise, but a key of the second replaces the whole of the first's, there too."""
    obj_a.update({key: obj_b[key] for key in obj_b if key in obj_a})
    return merge_recurse(obj_a, obj_b, merge_lists)


def merge_list(obj_a: Any, obj_b: Any) -> dict[Any, Any]:
    """The first map, with both values in a list where the second has the key too."""
    return {key: [value, obj_b[key]] if key in obj_b else value for key, value in obj_a.items()}


def merge(
    obj_a: Any,
    obj_b: Any,
    strategy: str = "smart",
    renderer: str = "yaml",
    merge_lists: bool = False,
) -> Any:
    """Merges by one of the strategies of `pillar_source_merging_strategy`."""
    if strategy == "aggregate" or (strategy == "smart" and "yamlex" in renderer):
        raise unsupported("the merging strategy aggregate")
    if strategy == "list":
        return merge_list(obj_a, obj_b)
    combine = merge_overwrite if strategy == "overwrite" else merge_recurse
    return combine(obj_a, obj_b, merge_lists and strategy in ("smart", "recurse", "overwrite"))


def set_dict_key_value(
    in_dict: Any, keys: str, value: object, delimiter: str = ":", ordered_dict: bool = False
) -> Any:
    """Sets the value at a path such as `a:b`, making maps on the way. Returns the outer map."""
    *outer, last = keys.split(delimiter)
    inner = in_dict
    for key in outer:
        if not isinstance(inner.get(key), dict):
            inner[key] = OrderedDict() if ordered_dict else {}
        inner = inner[key]
    inner[last] = value
    return in_dict
