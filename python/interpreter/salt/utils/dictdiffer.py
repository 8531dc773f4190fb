"""How two maps differ."""

from collections.abc import Collection, Mapping
from typing import Any


class DictDiffer:
    """Sorts the keys of two maps by what became of them."""

    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict
        self.intersect = set(current_dict) & set(past_dict)

    def added(self) -> set[Any]:
        return set(self.current_dict) - self.intersect

    def removed(self) -> set[Any]:
        return set(self.past_dict) - self.intersect

    def changed(self) -> set[Any]:
        return self.intersect - self.unchanged()

    def unchanged(self) -> set[Any]:
        return {key for key in self.intersect if self.past_dict[key] == self.current_dict[key]}


diff = DictDiffer


def deep_diff(old: Any, new: Any, ignore: Collection[object] | None = None) -> dict[str, Any]:
    """`old` and `new`, each without what the two share. `ignore` names keys at the top."""
    sides = {"old": _own(old, new), "new": _own(new, old)}
    for side in sides.values():
        for key in ignore or ():
            side.pop(key, None)
    return {name: side for name, side in sides.items() if side}


def _own(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> dict[Any, Any]:
    def part(key: object) -> object:
        are_maps = isinstance(one[key], Mapping) and isinstance(other.get(key), Mapping)
        return _own(one[key], other[key]) if are_maps else one[key]

    return {key: part(key) for key in one if key not in other or one[key] != other[key]}
