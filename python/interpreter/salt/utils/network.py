"""Addresses."""

import ipaddress
import random
import re
from collections.abc import Iterable
from typing import Any

from saltern_python.dunders import SALT


def gen_mac(prefix: str = "AC:DE:48") -> str:
    """A random MAC address that starts so."""
    return f"{prefix}:{random.randbytes(3).hex(':').upper()}"


def mac2eui64(mac: str, prefix: str | None = None) -> str | None:
    """The interface identifier for a MAC address (RFC 4291), or its address within an IPv6 prefix."""
    octets = bytearray.fromhex(re.sub("[.:-]", "", mac))
    octets[3:3] = b"\xff\xfe"
    # RFC 4291 inverts this bit, and Salt sets it.
    octets[0] |= 2
    if prefix is None:
        return octets.hex(":", -2)
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return f"{network[int.from_bytes(octets)]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None


def _version(address: Any) -> int | None:
    try:
        return ipaddress.ip_address(address).version
    except ValueError:
        return None


def is_ip(ip_addr: object) -> bool:
    return _version(ip_addr) is not None


def is_ipv4(ip_addr: object) -> bool:
    return _version(ip_addr) == 4


def is_ipv6(ip_addr: object) -> bool:
    return _version(ip_addr) == 6


def ip_addrs(interface: str | None = None, include_loopback: bool = False) -> Any:
    """The machine's IPv4 addresses."""
    return SALT["network.ip_addrs"](interface=interface, include_loopback=include_loopback)


def in_subnet(cidr: str, addr: str | Iterable[str] | None = None) -> Any:
    """Whether one of some addresses, or else of the machine's, is in a network."""
    if addr is None:
        return SALT["network.in_subnet"](cidr)
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    addresses = [addr] if isinstance(addr, str) else addr
    return any(ipaddress.ip_address(address) in network for address in addresses)
