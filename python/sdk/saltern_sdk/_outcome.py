"""What a state reports."""

from dataclasses import dataclass, field
from typing import Any, Self

from saltern_host.imports import types

from . import _data
from ._errors import valid_text

_STATUS = {True: types.Status.SUCCEEDED, False: types.Status.FAILED, None: types.Status.PENDING}


@dataclass
class Outcome:
    """A state's result, comment and changes. `result` is `None` where a dry run found a change."""

    result: bool | None
    comment: str
    changes: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def succeeded(cls, comment: str, /, **changes: object) -> Self:
        """The machine is as the state says."""
        return cls(True, comment, changes)

    @classmethod
    def failed(cls, comment: str, /, **changes: object) -> Self:
        """It is not. Raising `Error` says the same, but has no room for changes."""
        return cls(False, comment, changes)

    @classmethod
    def pending(cls, comment: str, /, **changes: object) -> Self:
        """A dry run found something to change."""
        return cls(None, comment, changes)


def to_host(outcome: object) -> types.Outcome:
    """What a state function returned, in the host's form."""
    if not isinstance(outcome, Outcome):
        raise TypeError(f"a state returns an Outcome, not a {type(outcome).__name__}")
    return types.Outcome(
        status=_STATUS[outcome.result],
        comment=valid_text(str(outcome.comment)),
        changes=_data.encode(outcome.changes),
        warnings=[valid_text(str(warning)) for warning in outcome.warnings],
        extra=None,
    )


def from_host(outcome: types.Outcome) -> Outcome:
    """What another module's state reported."""
    result = next(result for result, status in _STATUS.items() if status == outcome.status)
    return Outcome(result, outcome.comment, _data.decode(outcome.changes), outcome.warnings)
