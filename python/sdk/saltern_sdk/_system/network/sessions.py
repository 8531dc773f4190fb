"""`_ssl._SSLSocket`: TLS on one socket. The host speaks it."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from saltern_host.imports import net

from ..refusals import unsupported
from ..unavailable import refusing
from . import constants as c
from . import errors
from .channel import Channel
from .sockets import channel_of, octets

_WANTS = {
    "read": (errors.SSLWantReadError, c.SSL_ERROR_WANT_READ),
    "write": (errors.SSLWantWriteError, c.SSL_ERROR_WANT_WRITE),
}


class MemoryBIO:
    """`ssl.MemoryBIO`."""

    def __init__(self) -> None:
        raise unsupported("TLS over anything but a socket")


class SSLSession:
    """`ssl.SSLSession`, of which there are none."""


@dataclass(frozen=True)
class _Certificate:
    der: bytes

    def public_bytes(self, _encoding: int) -> bytes:
        return self.der


class Session:
    """`_ssl._SSLSocket`."""

    session = None
    session_reused = False
    server_side = False

    shutdown = refusing("going on without TLS")
    get_channel_binding = refusing("SSLSocket.get_channel_binding")
    get_verified_chain = refusing("SSLSocket.get_verified_chain")
    verify_client_post_handshake = refusing("serving TLS")

    def __init__(
        self, context: object, sock: Any, certificates: "net.Options", handshake: "net.Handshake"
    ) -> None:
        self.context = context
        self.server_hostname = handshake.server_name
        # The socket holds this, and must close as soon as nothing holds it.
        self._socket = weakref.proxy(sock)
        self._certificates, self._handshake = certificates, handshake
        self._has_begun = False

    def do_handshake(self) -> None:
        """On a socket that does not wait, this waits all the same."""
        if self._has_begun:
            return
        with self._operation("handshake") as (channel, timeout):
            channel.wait_at_most(timeout or None)
            terms = (self._certificates, self._handshake)
            channel.ask(net.Connection.start_tls_with, *terms, name=self.server_hostname)
        self._has_begun = True

    def read(self, size: int, buffer: Any = None, /) -> bytes | int:
        self.do_handshake()
        room = None if buffer is None else octets(buffer)
        if room is not None and not 0 < size <= len(room):
            size = len(room)
        if size < 0:
            raise ValueError("size should not be negative")
        with self._operation("read") as (channel, timeout):
            data = channel.receive(size, timeout)
        if room is None:
            return data
        room[: len(data)] = data
        return len(data)

    def write(self, data: Any, /) -> int:
        self.do_handshake()
        with self._operation("write") as (channel, timeout):
            if timeout == 0:
                return channel.send(octets(data), timeout)
            channel.send_all(octets(data), timeout)
            return len(octets(data))

    def pending(self) -> int:
        return int(self._channel().connected().pending())

    def getpeercert(self, der: bool = False, /) -> bytes | dict[str, Any] | None:
        if not (agreed := self._agreed()):
            raise ValueError("handshake not done yet")
        if not agreed.certificates:
            return None
        if der:
            return bytes(agreed.certificates[0].der)
        return _described(agreed.certificates[0]) if self._handshake.checks else {}

    def get_unverified_chain(self) -> list[_Certificate] | None:
        agreed = self._agreed()
        return [_Certificate(each.der) for each in agreed.certificates] if agreed else None

    def cipher(self) -> tuple[str, str, int] | None:
        return agreed.cipher if (agreed := self._agreed()) else None

    def version(self) -> str | None:
        return agreed.version if (agreed := self._agreed()) else None

    def selected_alpn_protocol(self) -> str | None:
        return agreed.protocol if (agreed := self._agreed()) else None

    def compression(self) -> None:
        return None

    def shared_ciphers(self) -> None:
        return None

    def _channel(self) -> Channel:
        return channel_of(self._socket.fileno())

    def _agreed(self) -> "net.Session | None":
        return self._channel().ask(net.Connection.session) if self._has_begun else None

    @contextmanager
    def _operation(self, name: str) -> Iterator[tuple[Channel, float | None]]:
        timeout = self._socket.gettimeout()
        try:
            yield self._channel(), timeout
        except OSError as error:
            if not isinstance(error, TimeoutError) or error.errno:
                raise errors.in_tls(error) from None
            if timeout == 0 and name in _WANTS:
                kind, number = _WANTS[name]
                raise kind(number, f"The operation did not complete ({name})") from None
            raise TimeoutError(f"The {name} operation timed out") from None


def _described(certificate: "net.Certificate") -> dict[str, Any]:
    described = {
        "subject": tuple((attribute,) for attribute in certificate.subject),
        "issuer": tuple((attribute,) for attribute in certificate.issuer),
        "version": certificate.version,
        "serialNumber": certificate.serial,
        "notBefore": certificate.not_before,
        "notAfter": certificate.not_after,
        "subjectAltName": tuple(certificate.alternative_names),
    }
    return {key: value for key, value in described.items() if value or key != "subjectAltName"}
