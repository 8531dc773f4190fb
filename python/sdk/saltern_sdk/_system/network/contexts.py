"""`_ssl._SSLContext`. Certificates and keys are loaded by the host, and stay there."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from componentize_py_types import Err
from saltern_host.imports import net

from .. import paths, pending
from ..paths import Path
from ..refusals import unsupported
from ..unavailable import refusing
from . import constants as c
from . import errors
from .channel import lasting
from .sessions import Session

# Oldest first, each with the option that rules it out.
_VERSIONS = {
    c.PROTO_TLSv1: c.OP_NO_TLSv1,
    c.PROTO_TLSv1_1: c.OP_NO_TLSv1_1,
    c.PROTO_TLSv1_2: c.OP_NO_TLSv1_2,
    c.PROTO_TLSv1_3: c.OP_NO_TLSv1_3,
}
_ONE_VERSION = {
    c.PROTOCOL_TLSv1: c.PROTO_TLSv1,
    c.PROTOCOL_TLSv1_1: c.PROTO_TLSv1_1,
    c.PROTOCOL_TLSv1_2: c.PROTO_TLSv1_2,
}
_ANY_VERSION = (c.PROTOCOL_TLS, c.PROTOCOL_TLS_CLIENT, c.PROTOCOL_TLS_SERVER)
_VERIFY_FLAGS = c.VERIFY_X509_STRICT | c.VERIFY_X509_TRUSTED_FIRST | c.VERIFY_X509_PARTIAL_CHAIN
_PURPOSES = (
    (129, "serverAuth", "TLS Web Server Authentication", "1.3.6.1.5.5.7.3.1"),
    (130, "clientAuth", "TLS Web Client Authentication", "1.3.6.1.5.5.7.3.2"),
)
# Where the files are that only Python can read.
_VIRTUAL = "/saltern/"


def txt2obj(text: str | int, name: bool = False) -> tuple[int, str, str, str]:
    """One of the objects that `ssl.Purpose` is made of."""
    for purpose in _PURPOSES:
        if text in purpose:
            return purpose
    raise ValueError(f"unknown object {text!r}")


def _never(what: str) -> property:
    """An attribute that can only be unset."""

    def assign(_: object, value: object) -> None:
        if value:
            raise unsupported(what)

    return property(lambda _: None, assign)


class Context:
    """`_ssl._SSLContext`. `ssl` wraps its slots in properties."""

    __slots__ = (
        "__dict__",
        "maximum_version",
        "minimum_version",
        "options",
        "protocol",
        "verify_flags",
    )

    maximum_version: int
    minimum_version: int
    options: int
    protocol: int
    verify_flags: int

    _host_flags = 0
    _verify_mode = c.CERT_NONE
    _checks_name = False
    _trusts_minions = False
    _ciphers: str | None = None
    _protocols: tuple[str, ...] = ()
    _loaded: "net.Options | None" = None

    keylog_filename = _never("writing the keys of TLS to a file")
    post_handshake_auth = _never("showing a certificate after the handshake")
    sni_callback = _never("serving TLS")
    _msg_callback = _never("watching the messages of TLS")

    _wrap_bio = refusing("TLS over anything but a socket")
    cert_store_stats = get_ca_certs = refusing("listing the trusted authorities")
    get_ciphers = refusing("SSLContext.get_ciphers")
    load_dh_params = refusing("SSLContext.load_dh_params")
    set_ecdh_curve = refusing("SSLContext.set_ecdh_curve")

    def __new__(cls, protocol: int, /) -> Self:
        if protocol not in (*_ONE_VERSION, *_ANY_VERSION):
            raise ValueError(f"invalid or unsupported protocol version {protocol}")
        self = super().__new__(cls)
        slots = {
            "protocol": protocol,
            "minimum_version": _ONE_VERSION.get(protocol, c.PROTO_TLSv1_2),
            "maximum_version": _ONE_VERSION.get(protocol, c.PROTO_MAXIMUM_SUPPORTED),
            "options": c.OP_NO_SSLv3 | c.OP_NO_COMPRESSION | c.OP_NO_RENEGOTIATION,
            "verify_flags": c.VERIFY_X509_TRUSTED_FIRST,
        }
        for name, value in slots.items():
            vars(Context)[name].__set__(self, value)
        self.check_hostname = protocol == c.PROTOCOL_TLS_CLIENT
        return self

    @property
    def check_hostname(self) -> bool:
        return self._checks_name

    @check_hostname.setter
    def check_hostname(self, value: bool) -> None:
        self._checks_name = bool(value)
        if value and self._verify_mode == c.CERT_NONE:
            self._verify_mode = c.CERT_REQUIRED

    @property
    def verify_mode(self) -> int:
        return self._verify_mode

    @verify_mode.setter
    def verify_mode(self, value: int) -> None:
        if operator.index(value) not in (c.CERT_NONE, c.CERT_OPTIONAL, c.CERT_REQUIRED):
            raise ValueError("invalid value for verify_mode")
        if value == c.CERT_NONE and self._checks_name:
            raise ValueError("Cannot set verify_mode to CERT_NONE when check_hostname is enabled.")
        self._verify_mode = value

    def set_ciphers(self, ciphers: str, /) -> None:
        self._ciphers = ciphers

    def _set_alpn_protocols(self, framed: bytes, /) -> None:
        self._protocols = ()
        while framed:
            end = 1 + framed[0]
            self._protocols += (framed[1:end].decode(),)
            framed = framed[end:]

    def set_default_verify_paths(self) -> None:
        self._trusts_minions = True

    def load_verify_locations(
        self, cafile: Path | None = None, capath: Path | None = None, cadata: Any = None
    ) -> None:
        if cafile is None and capath is None and cadata is None:
            raise TypeError("cafile, capath and cadata cannot be all omitted")
        if cadata is not None:
            data = cadata.encode("ascii") if isinstance(cadata, str) else bytes(cadata)
            self._load(net.Options.trust_bytes, data)
        if capath is not None:
            self._load(net.Options.trust_folder, paths.to_host(capath))
        if cafile is None:
            return
        if (at := paths.to_host(cafile)) == paths.AUTHORITIES:
            self._trusts_minions = True
        elif at.startswith(_VIRTUAL):
            with open(at, "rb") as stream:
                self._load(net.Options.trust_bytes, stream.read())
        else:
            self._load(net.Options.trust, at)

    def load_cert_chain(
        self, certfile: Path, keyfile: Path | None = None, password: Any = None
    ) -> None:
        files = paths.to_host(certfile), paths.to_host(keyfile or certfile)
        if callable(password):
            # It is asked only for a key that needs it.
            with suppress(errors.SSLError):
                return self._load(net.Options.identify, *files)
            password = password()
        passphrase = password.encode() if isinstance(password, str) else bytes(password or b"")
        return self._load(net.Options.identify_with, *files, passphrase)

    def _wrap_socket(
        self,
        sock: Any,
        server_side: bool,
        server_hostname: str | None = None,
        *,
        owner: object = None,
        session: object = None,
    ) -> Session:
        if server_side or self.protocol == c.PROTOCOL_TLS_SERVER:
            raise unsupported("serving TLS")
        if session is not None:
            raise unsupported("resuming a session of TLS")
        if server_hostname is not None and server_hostname[:1] in ("", "."):
            raise ValueError(
                "server_hostname cannot be an empty string or start with a leading dot."
            )
        handshake = net.Handshake(
            server_hostname,
            self._checks(),
            self._trusts_minions,
            *self._versions(),
            self._ciphers,
            list(self._protocols),
        )
        return Session(self, sock, self._certificates(), handshake)

    def _certificates(self) -> "net.Options":
        """Made at its first use, since a context may be older than the host."""
        self._loaded = self._loaded or lasting(net.Options())
        return self._loaded

    def _load(self, method: Callable[..., None], *arguments: object) -> None:
        pending.settle()
        try:
            method(self._certificates(), *arguments)
        except Err as failure:
            raise errors.in_tls(paths.exception(failure.value)) from None

    def _checks(self) -> "net.Checks | None":
        if self._verify_mode == c.CERT_NONE:
            return None
        if others := int(self.verify_flags) & ~_VERIFY_FLAGS:
            raise unsupported(f"the verify_flags {others:#x}, or lists of revoked certificates")
        return net.Checks(
            name=self._checks_name,
            alternative_name=bool(self._host_flags & c.HOSTFLAG_NEVER_CHECK_SUBJECT),
            root=not self.verify_flags & c.VERIFY_X509_PARTIAL_CHAIN,
            strict=bool(self.verify_flags & c.VERIFY_X509_STRICT),
        )

    def _versions(self) -> tuple["net.Version", "net.Version"]:
        """The oldest and the newest of the last unbroken run of those that are allowed."""
        ends = {
            c.PROTO_MINIMUM_SUPPORTED: min(_VERSIONS),
            c.PROTO_MAXIMUM_SUPPORTED: max(_VERSIONS),
        }
        low, high = (ends.get(it, it) for it in (self.minimum_version, self.maximum_version))
        allowed = [
            index
            for index, (version, option) in enumerate(_VERSIONS.items())
            if low <= version <= high and not self.options & option
        ]
        if not allowed:
            raise errors.tls_error("no protocols available")
        oldest = newest = allowed[-1]
        while oldest - 1 in allowed:
            oldest -= 1
        return net.Version(oldest), net.Version(newest)
