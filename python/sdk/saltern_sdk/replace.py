"""Replacing files and trees, wholly or not at all.

    with replace.all_or_nothing():
        replace.make_room(name)
        file.rename(release, name)
"""

from collections.abc import Iterator
from contextlib import contextmanager

from saltern_host.imports import replace as _host

from ._errors import Error, calls_host

__all__ = [
    "all_or_nothing",
    "hand_over",
    "is_unfinished",
    "make_room",
    "plan_remove",
    "plan_rename",
]


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """A block whose changes to files stand only if it raises nothing. These do not nest.

    The host moves aside what the block removes or writes over, and puts that back if the block
    raises or the call is stopped. After a kill, the next run does.
    """
    calls_host(_host.begin)()
    try:
        yield
    except BaseException as error:
        try:
            calls_host(_host.take_back)()
        except Error as stuck:
            raise Error(f"{error}\n{stuck}") from None
        raise
    calls_host(_host.commit)()


@calls_host
def make_room(path: str) -> bool:
    """Removes whatever is at `path`, and says whether there was anything. A dry run only judges.

    Needs `write` on all that goes.
    """
    return _host.make_room(path)


@calls_host
def hand_over(path: str) -> None:
    """Empties `path` for a program, whose work there becomes part of the replacement.

    Needs `write` on all that goes. A dry run only judges.
    """
    _host.hand_over(path)


@calls_host
def is_unfinished(path: str) -> bool:
    """Whether another call's replacement may have left `path` half made. Needs `stat`."""
    return _host.is_unfinished(path)


@calls_host
def plan_remove(path: str) -> None:
    """Judges a `file.remove_tree` without doing it."""
    _host.plan_remove(path)


@calls_host
def plan_rename(source: str, destination: str) -> bool:
    """Judges a `file.rename` without doing it, and says whether both paths are in one mount."""
    return _host.plan_rename(source, destination)
