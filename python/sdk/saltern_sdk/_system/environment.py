"""`os.environ`: those of the job's variables that the file's grant covers."""

import os
from collections.abc import Iterator, Mapping, MutableMapping

from saltern_host.imports import process

from . import linux, paths, pending


class Environment(MutableMapping[str, str]):
    """`os.environ`. A change is the job's, so its later programs see it, as under Salt."""

    # Whether the author may have a copy, which lacks the variables that the grant hides.
    was_listed = False

    def __getitem__(self, name: str) -> str:
        if (value := visible().get(name)) is None:
            error = KeyError(name)
            error.add_note("os.environ has only the variables that the policy names for this file")
            raise error
        return value

    def __setitem__(self, name: str, value: str) -> None:
        if not isinstance(value, str):
            raise TypeError(f"str expected, not {type(value).__name__}")
        _set(name, value)

    def __delitem__(self, name: str) -> None:
        self[name]
        _set(name, None)

    def __iter__(self) -> Iterator[str]:
        self.was_listed = True
        return iter(visible())

    def __len__(self) -> int:
        return len(visible())

    def __repr__(self) -> str:
        return f"environ({visible()})"

    def __or__(self, other: Mapping[str, str]) -> dict[str, str]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, str]) -> dict[str, str]:
        return {**other, **self}

    def copy(self) -> dict[str, str]:
        """A `dict` with the same items."""
        return dict(self)


ENVIRON = Environment()


def begin() -> None:
    """Replaces WASI's variables, which componentize-py looks after until the call begins."""
    ENVIRON.was_listed = False
    linux.provide(os, environ=ENVIRON, supports_bytes_environ=False)
    linux.provide(os, putenv=_set, unsetenv=lambda name: _set(name, None))


def visible() -> dict[str, str]:
    """The variables that the file may see."""
    return dict(process.variables())


def for_program(wanted: Mapping[str, str] | None) -> tuple[process.BaseEnvironment, dict[str, str]]:
    """What a program starts from and what it gains, for the `env` of `Popen`."""
    if wanted is None:
        return process.BaseEnvironment.JOB, {}
    given = {os.fsdecode(name): os.fsdecode(value) for name, value in wanted.items()}
    inherited = visible()
    if ENVIRON.was_listed and inherited.keys() <= given.keys():
        return process.BaseEnvironment.JOB, dict(given.items() - inherited.items())
    return process.BaseEnvironment.EMPTY, given


def _set(name: str, value: str | None) -> None:
    pending.settle()
    with paths.about(None):
        process.set_variable(name, value)
