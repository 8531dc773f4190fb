"""Which system this is. Saltern runs on Linux alone, and is never a proxy."""


def is_linux() -> bool:
    return True


def _no() -> bool:
    return False


is_aix = is_darwin = is_freebsd = is_junos = is_netbsd = is_openbsd = _no
is_proxy = is_smartos = is_sunos = is_windows = _no
