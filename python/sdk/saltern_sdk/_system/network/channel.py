"""What a socket's descriptor stands for. Its duplicates share it."""

import errno
import math
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from componentize_py_types import Err
from saltern_host.imports import net

from .. import linux, pending, turns
from ..opened import Opened
from . import constants as c
from . import errors

T = TypeVar("T")

# The most that goes to the host at once.
_PIECE = 1 << 16


def lasting(handle: T) -> T:
    """Keeps one of the host's handles from being freed with a call's other leftovers."""
    handle.finalizer.atexit = False  # type: ignore[attr-defined]
    return handle


def milliseconds(seconds: float | None) -> int | None:
    """A timeout as the host takes it."""
    return None if seconds is None else math.ceil(min(max(seconds, 0), 1e12) * 1000)


def prepare_to_wait() -> None:
    """A server may look at the machine, and may take long."""
    pending.settle()
    turns.end()


class Channel(Opened):
    """A stream socket, before and after it is connected."""

    outlasts_call = True

    def __init__(self, family: int, protocol: int) -> None:
        super().__init__("/", os.O_RDWR)
        self.at = None
        self.family, self.protocol = family, protocol
        self.connection: net.Connection | None = None
        # As it was given to `connect`, and to `bind`.
        self.server: Any = None
        self.source: Any = None
        self.options: dict[tuple[int, int], int] = {}
        self._milliseconds: int | None = None

    def connect(self, address: str, timeout: float | None) -> None:
        """Connects to an address in the host's form. A `timeout` of 0 waits like none."""
        if self.connection:
            raise linux.error(errno.EISCONN)
        prepare_to_wait()
        self._milliseconds = milliseconds(timeout) or None
        with net.Options() as options:
            if self._milliseconds:
                options.set_timeout(self._milliseconds)
            try:
                self.connection = lasting(net.connect(address, options))
            except Err as failure:
                raise errors.exception(failure.value) from None
        for option, value in self.options.items():
            self.set_option(option, value)

    def set_option(self, option: tuple[int, int], value: int) -> None:
        """Sets one now, or once it is connected."""
        for name, known in c.SOCKET_OPTIONS.items():
            if known == option and self.connection:
                self.ask(net.Connection.set_option, name, value)
        self.options[option] = value

    def connected(self) -> "net.Connection":
        """Its connection."""
        if not self.connection:
            raise linux.error(errno.ENOTCONN)
        return self.connection

    def ask(self, method: Callable[..., T], *arguments: object, name: str | None = None) -> T:
        """Calls a method of its connection. An error about a certificate has the server's `name`."""
        try:
            return method(self.connected(), *arguments)
        except Err as failure:
            raise errors.exception(failure.value, name) from None

    def wait_at_most(self, timeout: float | None) -> None:
        """Prepares for an operation that may wait."""
        connection, wanted = self.connected(), milliseconds(timeout)
        prepare_to_wait()
        if wanted != self._milliseconds:
            connection.set_timeout(wanted)
            self._milliseconds = wanted

    def receive(self, most: int, timeout: float | None, *, peek: bool = False) -> bytes:
        """Waits for bytes. With a `timeout` of 0 too, their absence is a `TimeoutError`."""
        self.wait_at_most(timeout)
        method = net.Connection.peek if peek else net.Connection.read
        return bytes(self.ask(method, min(most, 0xFFFF_FFFF))) if most else b""

    def send(self, data: memoryview, timeout: float | None) -> int:
        """Waits for room, and sends what fits."""
        if not self.connection:
            raise linux.error(errno.ENOTCONN if self.family == c.AF_UNIX else errno.EPIPE)
        self.wait_at_most(timeout)
        return int(self.ask(net.Connection.write_some, data[:_PIECE].tobytes()))

    def send_all(self, data: memoryview, timeout: float | None) -> None:
        """Sends everything, within `timeout` in all."""
        end = time.monotonic() + (timeout or 0)
        while data := data[self.send(data, timeout) :]:
            timeout = timeout and end - time.monotonic()

    def read(self, length: int) -> bytes:
        return self.receive(length, None)

    def write(self, data: bytes) -> None:
        self.send_all(memoryview(data), None)

    def close(self) -> None:
        if self.connection:
            self.connection.__exit__(None, None, None)
            self.connection = None
