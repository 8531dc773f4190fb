"""`select.poll` and `select.select`. As on Linux, a file is always ready."""

import errno
import operator
import time
from collections.abc import Iterable
from typing import Any

from componentize_py_types import Err
from saltern_host.imports import net

from .. import descriptors, linux
from ..refusals import unsupported
from . import constants as c
from . import errors
from .channel import Channel, milliseconds, prepare_to_wait

# What `select` asks about the members of each of its lists, and what it takes for a yes.
_ASKED = (c.POLLIN, c.POLLOUT, c.POLLPRI)
_READY = (c.POLLIN | c.POLLHUP | c.POLLERR, c.POLLOUT | c.POLLERR, c.POLLPRI)


class poll:
    """`select.poll`."""

    def __init__(self) -> None:
        self._watched: dict[int, int] = {}

    def register(self, fd: Any, eventmask: int = c.POLLIN | c.POLLPRI | c.POLLOUT, /) -> None:
        self._watched[_number(fd)] = eventmask & 0xFFFF

    def modify(self, fd: Any, eventmask: int, /) -> None:
        if _number(fd) not in self._watched:
            raise linux.error(errno.ENOENT)
        self.register(fd, eventmask)

    def unregister(self, fd: Any, /) -> None:
        del self._watched[_number(fd)]

    def poll(self, timeout: float | None = None, /) -> list[tuple[int, int]]:
        seconds = None if timeout is None or timeout < 0 else timeout / 1000
        return [(fd, events) for fd, events in _wait(self._watched, seconds).items() if events]


def select(
    rlist: Iterable[Any],
    wlist: Iterable[Any],
    xlist: Iterable[Any],
    timeout: float | None = None,
    /,
) -> tuple[list[Any], ...]:
    """`select.select`."""
    if timeout is not None and timeout < 0:
        raise ValueError("timeout must be non-negative")
    lists = [[(each, _number(each)) for each in given] for given in (rlist, wlist, xlist)]
    watched: dict[int, int] = {}
    for members, asked in zip(lists, _ASKED, strict=True):
        watched |= {fd: watched.get(fd, 0) | asked for _, fd in members}
    events = _wait(watched, timeout)
    if c.POLLNVAL in events.values():
        raise linux.error(errno.EBADF)
    return tuple(
        [each for each, fd in members if events[fd] & ready]
        for members, ready in zip(lists, _READY, strict=True)
    )


def _number(file: Any) -> int:
    fd = operator.index(file.fileno() if hasattr(file, "fileno") else file)
    if fd < 0:
        raise ValueError(f"file descriptor cannot be a negative integer ({fd})")
    return fd


def _wait(watched: dict[int, int], timeout: float | None) -> dict[int, int]:
    events = dict.fromkeys(watched, 0)
    connections = {}
    for fd, asked in watched.items():
        try:
            opened = descriptors.get(fd)
        except OSError:
            events[fd] = c.POLLNVAL
            continue
        if not isinstance(opened, Channel):
            events[fd] = asked & (c.POLLIN | c.POLLOUT)
        elif opened.connection:
            connections[fd] = (opened.connection, asked)
        else:
            events[fd] = asked & c.POLLOUT | c.POLLHUP
    if any(events.values()):
        timeout = 0
    if connections:
        prepare_to_wait()
        try:
            found = net.poll(list(connections.values()), milliseconds(timeout))
        except Err as failure:
            raise errors.exception(failure.value) from None
        events.update(zip(connections, found, strict=True))
    elif timeout is None:
        raise unsupported("waiting for ever, for nothing")
    elif timeout:
        time.sleep(timeout)
    return events
