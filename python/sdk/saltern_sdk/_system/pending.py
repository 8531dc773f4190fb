"""Work that waits until something could notice.

The host writes a file whole, and runs a program to its end. So a file's bytes are gathered, and a
program's start is put off until its input and its time limit are known.
"""

from collections.abc import Callable

_waiting: dict[Callable[[], None], None] = {}


def add(work: Callable[[], None]) -> None:
    """Has `work` done before the next look at the machine, or change to it."""
    _waiting[work] = None


def discard(work: Callable[[], None]) -> None:
    """Takes it back."""
    _waiting.pop(work, None)


def settle() -> None:
    """Does all that waits, oldest first."""
    while _waiting:
        work = next(iter(_waiting))
        discard(work)
        work()
