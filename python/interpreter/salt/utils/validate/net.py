"""Whether a text is an address."""

import ipaddress
import re
from collections.abc import Callable

_MAC = re.compile(r"[0-9a-f]{1,2}([-:.])[0-9a-f]{1,2}(\1[0-9a-f]{1,2}){4}$", re.IGNORECASE)


def mac(addr: str) -> bool:
    return bool(_MAC.match(addr))


def _parses(kind: Callable[[str], object], text: str) -> bool:
    try:
        kind(text)
    except ValueError:
        return False
    return True


def _is_address(kind: Callable[[str], object], text: object, bits: int) -> bool:
    """An address may have the length of its prefix after a slash."""
    if not isinstance(text, str):
        return False
    address, slash, length = text.partition("/")
    return _parses(kind, address) and (not slash or (length.isdigit() and 0 < int(length) <= bits))


def ipv4_addr(addr: object) -> bool:
    return _is_address(ipaddress.IPv4Address, addr, 32)


def ipv6_addr(addr: object) -> bool:
    return _is_address(ipaddress.IPv6Address, addr, 128)


def ip_addr(addr: object) -> bool:
    return ipv4_addr(addr) or ipv6_addr(addr)


def netmask(mask: object) -> bool:
    return isinstance(mask, str) and _parses(ipaddress.IPv4Network, f"0.0.0.0/{mask}")
