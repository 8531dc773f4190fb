"""Addresses and lookups.

The policy knows a server by its name, so a name on its way to `connect` is not resolved here.
One whose address is wanted for its own sake is looked up by `dnsutil`, and needs that function.
"""

import _socket as wasi
import errno
import operator
import os
import re
from collections.abc import Callable
from typing import Any

from saltern_host.imports import modules

from saltern_sdk import _data

from .. import linux, paths
from ..refusals import unsupported
from . import constants as c
from .errors import lookup_error

_NAME = re.compile(r"[\w.-]+", re.ASCII)
_WASI_FAMILIES = {c.AF_INET: wasi.AF_INET, c.AF_INET6: wasi.AF_INET6}
_LOOPBACK = {c.AF_INET: "127.0.0.1", c.AF_INET6: "::1"}
_ANYWHERE = {c.AF_INET: "0.0.0.0", c.AF_INET6: "::"}
_RECORDS = {c.AF_INET: "dnsutil.A", c.AF_INET6: "dnsutil.AAAA"}
_KINDS = {c.SOCK_STREAM: c.IPPROTO_TCP, c.SOCK_DGRAM: c.IPPROTO_UDP, c.SOCK_RAW: 0}
_PROTOCOLS = {"ip": 0, "icmp": 1, "tcp": c.IPPROTO_TCP, "udp": c.IPPROTO_UDP}
_SERVICES = "/etc/services"
# These need no grant to read that file.
_USUAL_PORTS = {"ssh": 22, "smtp": 25, "domain": 53, "http": 80, "https": 443}


def for_host(family: int, address: Any) -> str:
    """What `connect` was given, as the host takes it."""
    if family == c.AF_UNIX:
        if os.fsdecode(address).startswith("\0"):
            raise unsupported("Unix sockets with abstract names")
        return f"unix:{paths.spelled(os.path.abspath(address))}"
    if not isinstance(address, tuple) or len(address) < 2:
        raise TypeError(f"the address must be a pair (host, port), not {type(address).__name__}")
    host, port = _text(address[0]) or _LOOPBACK[family], operator.index(address[1])
    if not 0 <= port <= 0xFFFF:
        raise OverflowError("connect(): port must be 0-65535.")
    if _family_of(host) == c.AF_INET6:
        return f"tcp://[{host}]:{port}"
    if not _NAME.fullmatch(host):
        raise lookup_error(c.EAI_NONAME)
    return f"tcp://{host}:{port}"


def socket_address(family: int, host: str, port: int) -> tuple[Any, ...]:
    """An address as a socket of that family gives it."""
    return (host, port, 0, 0) if family == c.AF_INET6 else (host, port)


def getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> list[tuple[int, int, int, str, tuple[Any, ...]]]:
    """With a port, a name stands for its own address."""
    if family not in (c.AF_UNSPEC, *_WASI_FAMILIES):
        raise lookup_error(c.EAI_FAMILY)
    families, number = [family] if family else [*_WASI_FAMILIES], _port(port)
    if host is None and port is not None:
        found = [(it, (_ANYWHERE if flags & c.AI_PASSIVE else _LOOPBACK)[it]) for it in families]
    elif own := _family_of(host := _text(host or "")):
        if own not in families:
            raise lookup_error(c.EAI_ADDRFAMILY)
        found = [(own, host)]
    elif flags & c.AI_NUMERICHOST or not _NAME.fullmatch(host):
        found = []
    elif number:
        found = [(families[0], host)]
    else:
        found = [(it, address) for it in families for address in _look_up(host, it)]
    if not found:
        raise lookup_error(c.EAI_NONAME)
    name = host if host and flags & c.AI_CANONNAME else ""
    return [
        (int(it), kind, protocol, name, socket_address(it, address, number))
        for it, address in found
        for kind, protocol in _KINDS.items()
        if type in (0, kind) and proto in (0, protocol)
    ]


def gethostbyname_ex(host: str, /) -> tuple[str, list[str], list[str]]:
    found = getaddrinfo(host or _ANYWHERE[c.AF_INET], None, c.AF_INET, c.SOCK_STREAM)
    return host, [], [address[0] for *_, address in found]


def gethostbyname(host: str, /) -> str:
    return gethostbyname_ex(host)[2][0]


def getservbyname(service: str, protocol: str | None = None, /) -> int:
    if service in _USUAL_PORTS and protocol in (None, "tcp"):
        return _USUAL_PORTS[service]
    for port, known_as in _services(protocol):
        if service in known_as:
            return port
    raise OSError("service/proto not found")


def getservbyport(port: int, protocol: str | None = None, /) -> str:
    for number, known_as in _services(protocol):
        if number == port:
            return known_as[0]
    raise OSError("port/proto not found")


def getprotobyname(name: str, /) -> int:
    if name not in _PROTOCOLS:
        raise OSError("protocol not found")
    return _PROTOCOLS[name]


def inet_pton(family: int, text: str, /) -> bytes:
    return wasi.inet_pton(_for_wasi(family), text)


def inet_ntop(family: int, packed: bytes, /) -> str:
    return wasi.inet_ntop(_for_wasi(family), packed)


FUNCTIONS: tuple[Callable[..., Any], ...] = (
    getaddrinfo,
    gethostbyname,
    gethostbyname_ex,
    getprotobyname,
    getservbyname,
    getservbyport,
    inet_ntop,
    inet_pton,
)


def _for_wasi(family: int) -> int:
    if family not in _WASI_FAMILIES:
        raise linux.error(errno.EAFNOSUPPORT)
    return _WASI_FAMILIES[family]


def _text(host: Any) -> str:
    if isinstance(host, bytes | bytearray):
        return host.decode("latin-1")
    if not isinstance(host, str):
        raise TypeError(f"str, bytes or bytearray expected, not {type(host).__name__}")
    return host if host.isascii() else host.encode("idna").decode()


def _family_of(host: str) -> int | None:
    """That of an address. A name has none."""
    family = c.AF_INET6 if ":" in host else c.AF_INET
    try:
        inet_pton(family, host)
    except (OSError, ValueError):
        return None
    return family


def _port(port: Any) -> int:
    if not isinstance(port, str | bytes):
        return operator.index(port or 0)
    if (service := os.fsdecode(port) or "0").isdecimal():
        return int(service)
    try:
        return getservbyname(service)
    except OSError as error:
        if isinstance(error, PermissionError):
            raise
        raise lookup_error(c.EAI_SERVICE) from None


def _look_up(host: str, family: int) -> list[str]:
    if host.lower() == "localhost":
        return [_LOOPBACK[family]]
    with paths.about(None):
        found = modules.execute(_RECORDS[family], _data.encode([host]), _data.encode({}))
    return list(_data.decode(found))


def _services(protocol: str | None) -> list[tuple[int, list[str]]]:
    """Each port that the machine has names for."""
    if not os.path.exists(_SERVICES):
        return []
    with open(_SERVICES, errors="replace") as stream:
        lines = re.findall(r"^([^#\s]+)[ \t]+(\d+)/(\w+)([^#\n]*)", stream.read(), re.MULTILINE)
    return [
        (int(port), [name, *aliases.split()])
        for name, port, its_protocol, aliases in lines
        if protocol in (None, its_protocol)
    ]
