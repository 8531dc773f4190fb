"""`pwd` and `grp`.

A name, a number and a home folder need no capability. The other fields need `list-accounts`, and
are fetched only if they are used.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar

from saltern_host.imports import accounts, file

from . import linux, paths, pending


class _Entry(Sequence[Any]):
    _title: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return tuple(getattr(self, name) for name in self._fields[index])
        return getattr(self, self._fields[index])

    def __len__(self) -> int:
        return len(self._fields)

    def __iter__(self) -> Iterator[Any]:
        yield from self[:]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | _Entry) and self[:] == other[:]

    def __hash__(self) -> int:
        return hash(self[:])

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{self._title}({fields})"


class User(_Entry):
    """`pwd.struct_passwd`."""

    _title = "pwd.struct_passwd"
    _fields = ("pw_name", "pw_passwd", "pw_uid", "pw_gid", "pw_gecos", "pw_dir", "pw_shell")
    pw_passwd = "x"

    def __init__(self, user: file.User) -> None:
        self.pw_name, self.pw_dir = user.name, user.home
        self.pw_uid, self.pw_gid = user.uid, user.gid

    @cached_property
    def _whole(self) -> Any:
        with paths.about(None):
            return accounts.find_user(self.pw_name)

    @property
    def pw_gecos(self) -> str:
        return str(self._whole.gecos)

    @property
    def pw_shell(self) -> str:
        return str(self._whole.shell)


class Group(_Entry):
    """`grp.struct_group`."""

    _title = "grp.struct_group"
    _fields = ("gr_name", "gr_passwd", "gr_gid", "gr_mem")
    gr_passwd = "x"

    def __init__(self, group: file.Group | accounts.Group) -> None:
        self.gr_name, self.gr_gid = group.name, group.gid

    @cached_property
    def gr_mem(self) -> list[str]:
        with paths.about(None):
            found = accounts.find_group(self.gr_name)
        return list(found.members) if found else []


def install() -> None:
    """Makes both modules."""
    pwd, grp = (sys.modules.setdefault(name, ModuleType(name)) for name in ("pwd", "grp"))
    linux.provide(pwd, getpwnam, getpwuid, getpwall, struct_passwd=User)
    linux.provide(grp, getgrnam, getgrgid, getgrall, struct_group=Group)


def getpwnam(name: str, /) -> User:
    pending.settle()
    # The host takes digits for a number.
    if (found := file.find_user(_name("getpwnam", name))) and found.name == name:
        return User(found)
    raise KeyError(f"getpwnam(): name not found: {name!r}")


def getpwuid(uid: int, /) -> User:
    pending.settle()
    if found := file.find_user(_number("uid", uid)):
        return User(found)
    raise KeyError(f"getpwuid(): uid not found: {uid}")


def getpwall() -> list[User]:
    pending.settle()
    with paths.about(None):
        return [getpwnam(name) for name in accounts.list_users()]


def getgrnam(name: str) -> Group:
    pending.settle()
    if (found := file.find_group(_name("getgrnam", name))) and found.name == name:
        return Group(found)
    raise KeyError(f"getgrnam(): name not found: {name!r}")


def getgrgid(id: int) -> Group:
    pending.settle()
    if found := file.find_group(_number("gid", id)):
        return Group(found)
    raise KeyError(f"getgrgid(): gid not found: {id}")


def getgrall() -> list[Group]:
    pending.settle()
    with paths.about(None):
        return [Group(group) for group in accounts.list_groups()]


def _name(function: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{function}() argument must be str, not {type(name).__name__}")
    return name


def _number(what: str, number: object) -> str:
    if not isinstance(number, int):
        raise TypeError(f"{what} should be integer, not {type(number).__name__}")
    return f"{number:d}"
