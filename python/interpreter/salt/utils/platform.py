"""Which system this is. Saltern runs on Linux alone."""

from saltern_python.dunders import PROXY


def is_linux() -> bool:
    return True


def is_proxy() -> bool:
    return PROXY.type is not None


def _no() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_netbsd = is_openbsd = _no
is_smartos = is_sunos = is_windows = _no
