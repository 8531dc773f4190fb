"""Version numbers."""

import functools
import logging
import operator
import re
from collections.abc import Callable

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}

log = logging.getLogger(__name__)


@functools.total_ordering
class LooseVersion:
    """A version of any form. Its runs of digits compare as numbers."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        parts = [part for part in re.split(r"(\d+|[a-z]+)|\.", vstring) if part]
        self.version = [int(part) if part.isdecimal() else part for part in parts]

    @staticmethod
    def _key(version: object) -> list[str]:
        parsed = version if isinstance(version, LooseVersion) else LooseVersion(str(version))
        return [part if isinstance(part, str) else f"{part:020}" for part in parsed.version]

    def __eq__(self, other: object) -> bool:
        return self._key(self) == self._key(other)

    def __lt__(self, other: object) -> bool:
        return self._key(self) < self._key(other)

    def __str__(self) -> str:
        return self.vstring

    def __repr__(self) -> str:
        return f"LooseVersion ('{self}')"


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    """-1, 0 or 1, as the first version is older than the second, the same or newer."""
    texts = (str(each).split(":", 1)[-1] if ignore_epoch else str(each) for each in (pkg1, pkg2))
    one, other = map(LooseVersion, texts)
    return (one > other) - (one < other)


def compare(
    ver1: object = "",
    oper: str = "==",
    ver2: object = "",
    cmp_func: Callable[..., int | None] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    """Whether two versions stand in a relation such as `>=`."""
    if oper not in _OPERATORS:
        log.error("Invalid operator '%s' for version comparison", oper)
        return False
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return isinstance(order, int) and bool(_OPERATORS[oper](order, 0))
