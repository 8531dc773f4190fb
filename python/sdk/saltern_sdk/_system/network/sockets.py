"""`_socket.socket`, for the clients of TCP and Unix streams."""

import errno
import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from saltern_host.imports import net

from .. import descriptors, linux
from ..refusals import Refusal, unsupported
from ..unavailable import refusing
from . import constants as c
from . import names
from .channel import Channel

_OPTIONS = {*c.SOCKET_OPTIONS.values(), *c.SOCKET_HINTS.values()}
_LISTENING = "listening on a socket"

_default_timeout: float | None = None


def getdefaulttimeout() -> float | None:
    return _default_timeout


def setdefaulttimeout(timeout: float | None, /) -> None:
    global _default_timeout
    _default_timeout = _seconds(timeout)


def _seconds(timeout: Any) -> float | None:
    if timeout is None:
        return None
    seconds = timeout if isinstance(timeout, float) else float(operator.index(timeout))
    if not seconds >= 0:
        raise ValueError("Timeout value out of range")
    return seconds


def channel_of(fd: int) -> Channel:
    """What a socket's descriptor stands for."""
    if isinstance(channel := descriptors.get(fd), Channel):
        return channel
    raise linux.error(errno.ENOTSOCK)


def octets(data: Any) -> memoryview:
    """The bytes of any buffer."""
    try:
        return memoryview(data).cast("B")
    except TypeError:
        raise TypeError(f"a bytes-like object is required, not {type(data).__name__!r}") from None


class socket:
    """`_socket.socket`."""

    __slots__ = ("_family", "_fd", "_protocol", "_timeout")

    def __init__(
        self,
        family: int = c.AF_INET,
        type: int = c.SOCK_STREAM,
        proto: int = 0,
        fileno: int | None = None,
    ) -> None:
        self._fd = -1
        if fileno is not None:
            channel = channel_of(fileno)
        elif family not in (c.AF_INET, c.AF_INET6, c.AF_UNIX):
            raise unsupported(f"sockets of family {family}")
        elif type & ~(c.SOCK_NONBLOCK | c.SOCK_CLOEXEC) != c.SOCK_STREAM:
            raise unsupported("UDP, or any other socket than a stream")
        elif proto not in (0, c.IPPROTO_TCP):
            raise linux.error(errno.EPROTONOSUPPORT)
        else:
            channel = Channel(int(family), int(proto))
        self._fd = descriptors.add(channel) if fileno is None else fileno
        self._family, self._protocol = channel.family, channel.protocol
        self._timeout = 0.0 if type > 0 and type & c.SOCK_NONBLOCK else _default_timeout

    def __del__(self) -> None:
        with suppress(AttributeError, OSError):
            socket.close(self)

    family = property(lambda self: self._family)
    type = property(lambda self: c.SOCK_STREAM)
    proto = property(lambda self: self._protocol)
    timeout = property(lambda self: self._timeout)

    listen = _accept = refusing(_LISTENING)

    def fileno(self) -> int:
        return self._fd

    def detach(self) -> int:
        fd, self._fd = self._fd, -1
        return fd

    def close(self) -> None:
        if self._fd >= 0:
            descriptors.close(socket.detach(self))

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, timeout: float | None, /) -> None:
        channel_of(self._fd)
        self._timeout = _seconds(timeout)

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setblocking(self, flag: bool, /) -> None:
        socket.settimeout(self, None if flag else 0)

    def setsockopt(self, level: int, option: int, value: Any, /) -> None:
        channel = channel_of(self._fd)
        if (level, option) not in _OPTIONS:
            raise unsupported(f"the socket option {option} of level {level}")
        if self._family == c.AF_UNIX and level != c.SOL_SOCKET:
            raise linux.error(errno.EOPNOTSUPP)
        number = value if isinstance(value, int) else int.from_bytes(value, sys.byteorder)
        channel.set_option((level, option), number & 0xFFFF_FFFF)

    def getsockopt(self, level: int, option: int, buflen: int = 0, /) -> int | bytes:
        facts = {(c.SOL_SOCKET, c.SO_TYPE): c.SOCK_STREAM, (c.SOL_SOCKET, c.SO_ERROR): 0}
        known = dict.fromkeys(_OPTIONS, 0) | channel_of(self._fd).options | facts
        if (value := known.get((level, option))) is None:
            raise unsupported(f"the socket option {option} of level {level}")
        return value.to_bytes(4, sys.byteorder)[:buflen] if buflen else value

    def bind(self, address: Any, /) -> None:
        """Code binds to see whether there is IPv6. Only a connection from there is refused."""
        channel = channel_of(self._fd)
        if self._family == c.AF_UNIX or address[1]:
            raise unsupported(_LISTENING)
        channel.source = None if address[0] in ("", "0.0.0.0", "::") else address

    def connect(self, address: Any, /) -> None:
        channel = channel_of(self._fd)
        if channel.source:
            raise unsupported("choosing the address that a connection comes from")
        channel.connect(names.for_host(self._family, address), self._timeout)
        channel.server = address

    def connect_ex(self, address: Any, /) -> int:
        try:
            socket.connect(self, address)
        except OSError as error:
            if isinstance(error, Refusal) or (error.errno or 0) < 0:
                raise
            return error.errno or errno.EAGAIN
        return 0

    def getsockname(self) -> Any:
        channel = channel_of(self._fd)
        if self._family == c.AF_UNIX:
            return ""
        if channel.source:
            raise unsupported(_LISTENING)
        ends = channel.connection and channel.connection.ends()
        nowhere = ("0.0.0.0" if self._family == c.AF_INET else "::", 0)
        return names.socket_address(self._family, *(ends[0] if ends else nowhere))

    def getpeername(self) -> Any:
        channel = channel_of(self._fd)
        ends = channel.connected().ends()
        if self._family == c.AF_UNIX:
            return channel.server
        if not ends:
            raise linux.error(errno.ENOTCONN)
        return names.socket_address(self._family, *ends[1])

    def shutdown(self, how: int, /) -> None:
        channel = channel_of(self._fd)
        if how not in (c.SHUT_RD, c.SHUT_WR, c.SHUT_RDWR):
            raise linux.error(errno.EINVAL)
        channel.connected()
        channel.ask(net.Connection.shut_down, how != c.SHUT_WR, how != c.SHUT_RD)

    def recv(self, bufsize: int, flags: int = 0, /) -> bytes:
        if bufsize < 0:
            raise ValueError("negative buffersize in recv")
        with self._waiting(flags, c.MSG_PEEK | c.MSG_WAITALL) as (channel, timeout):
            data = bytearray(channel.receive(bufsize, timeout, peek=bool(flags & c.MSG_PEEK)))
            # As on Linux, where a socket with a timeout does not block.
            wants_all = flags & (c.MSG_WAITALL | c.MSG_PEEK) == c.MSG_WAITALL and timeout is None
            while wants_all and (more := channel.receive(bufsize - len(data), None)):
                data += more
            return bytes(data)

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        room = octets(buffer)
        if nbytes > len(room):
            raise ValueError("buffer too small for requested bytes")
        data = socket.recv(self, nbytes or len(room), flags)
        room[: len(data)] = data
        return len(data)

    def recvfrom(self, bufsize: int, flags: int = 0, /) -> tuple[bytes, None]:
        return socket.recv(self, bufsize, flags), None

    def recvfrom_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> tuple[int, None]:
        return socket.recv_into(self, buffer, nbytes, flags), None

    def send(self, data: Any, flags: int = 0, /) -> int:
        with self._waiting(flags, c.MSG_NOSIGNAL | c.MSG_MORE) as (channel, timeout):
            if timeout is not None:
                return channel.send(octets(data), timeout)
            channel.send_all(octets(data), None)
            return len(octets(data))

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        with self._waiting(flags, c.MSG_NOSIGNAL | c.MSG_MORE) as (channel, timeout):
            channel.send_all(octets(data), timeout)

    def sendto(self, data: Any, *flags_and_address: Any) -> int:
        """A stream disregards the address."""
        return socket.send(self, data, *flags_and_address[:-1])

    @contextmanager
    def _waiting(self, flags: int, understood: int) -> Iterator[tuple[Channel, float | None]]:
        if others := flags & ~(understood | c.MSG_DONTWAIT):
            raise unsupported(f"the flags {others:#x} on a socket")
        timeout = 0 if flags & c.MSG_DONTWAIT and self._timeout is None else self._timeout
        try:
            yield channel_of(self._fd), timeout
        except TimeoutError as error:
            if timeout != 0 or error.errno:
                raise
            raise linux.error(errno.EAGAIN) from None
