"""Local time. WASI's is always UTC, and the host tells only how far ahead the machine is."""

import re
import sys
import time
from typing import Any

from saltern_host.imports import clock

from . import linux, pending, turns

_DAY = 86400
_YEAR = 365 * _DAY
_DIRECTIVE = re.compile("%.")

_gmtime, _utc_mktime, _strftime = time.gmtime, time.mktime, time.strftime
_asctime, _sleep = time.asctime, time.sleep


def install() -> None:
    """Replaces the functions of `time` that depend on the zone."""
    linux.provide(time, localtime, mktime, strftime, asctime, ctime, sleep)
    # `datetime` then uses its implementation in Python, which asks `time`. So must `zoneinfo`.
    sys.modules["_datetime"] = sys.modules["_zoneinfo"] = None  # type: ignore[assignment]


def begin() -> None:
    """Sets the constants that describe the zone."""
    standard, summer = _offsets(time.time())
    names = (_name(standard), _name(summer))
    linux.provide(
        time, timezone=-standard, altzone=-summer, daylight=int(standard != summer), tzname=names
    )


def _offsets(seconds: float) -> tuple[int, int]:
    """How far ahead of UTC the zone is in the winter and in the summer of that year."""
    new_year = seconds - _gmtime(seconds).tm_yday * _DAY
    offsets = [int(clock.utc_offset(float(new_year + later))) for later in (0, _YEAR // 2)]
    return min(offsets), max(offsets)


def _numeric(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}{minutes:02}"


def _name(offset: int) -> str:
    return _numeric(offset).removesuffix("00") if offset else "UTC"


def localtime(seconds: float | None = None, /) -> time.struct_time:
    seconds = time.time() if seconds is None else seconds
    offset = int(clock.utc_offset(float(seconds)))
    is_summer = int(offset > _offsets(seconds)[0])
    return time.struct_time((*_gmtime(seconds + offset)[:8], is_summer, _name(offset), offset))


def mktime(fields: Any, /) -> float:
    as_utc = _utc_mktime(time.struct_time((*fields[:8], 0)))
    if fields[8] >= 0:
        return as_utc - _offsets(as_utc)[fields[8] > 0]
    return as_utc - int(clock.utc_offset(as_utc - clock.utc_offset(as_utc)))


def strftime(format: str, fields: Any = None, /) -> str:
    fields = localtime() if fields is None else fields

    def zoned(directive: re.Match[str]) -> str:
        if directive[0] == "%s":
            return str(int(mktime(fields)))
        if directive[0] not in ("%z", "%Z"):
            return directive[0]
        offset = getattr(fields, "tm_gmtoff", None)
        if offset is None:
            offset = -(time.altzone if fields[8] > 0 else time.timezone)
        return _numeric(offset) if directive[0] == "%z" else _name(offset)

    return _strftime(_DIRECTIVE.sub(zoned, format), tuple(fields))


def asctime(fields: Any = None, /) -> str:
    return _asctime(localtime() if fields is None else fields)


def ctime(seconds: float | None = None, /) -> str:
    return _asctime(localtime(seconds))


def sleep(seconds: float, /) -> None:
    pending.settle()
    turns.end()
    _sleep(seconds)
