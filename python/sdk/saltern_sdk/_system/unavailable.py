"""What cannot be done here says so. WASI's own answer would be wrong, or would explain nothing."""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

from . import linux
from .refusals import unsupported

# Those that `os` has under WASI, and that know nothing of this machine or of our descriptors.
_MISLEADING = """
    _exit abort closerange confstr device_encoding environb fpathconf get_blocking get_inheritable
    getenvb pathconf posix_fadvise pread pwrite readinto reload_environ set_blocking
    set_inheritable sysconf times
"""
_WAITS = "waitpid WEXITSTATUS WIFEXITED WIFSIGNALED WIFSTOPPED WSTOPSIG WTERMSIG"
_FCNTL = {"LOCK_SH": 1, "LOCK_EX": 2, "LOCK_NB": 4, "LOCK_UN": 8, "FD_CLOEXEC": 1}
_FCNTL |= {"F_GETFD": 1, "F_SETFD": 2, "F_GETFL": 3, "F_SETFL": 4}


def refusing(what: str, remedy: str = "") -> Callable[..., NoReturn]:
    """A function that says that `what` is not supported."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise unsupported(what, remedy)

    return refuse


def install() -> None:
    """Makes `fcntl`, which files import although few of their functions need it."""
    fcntl = sys.modules.setdefault("fcntl", ModuleType("fcntl"))
    functions = {name: refusing(f"fcntl.{name}") for name in ("flock", "ioctl", "lockf")}
    vars(fcntl).update(_FCNTL | functions, fcntl=_fcntl)


def _fcntl(fd: object, command: int, argument: object = 0) -> int:
    """No program inherits a descriptor, so each is as good as closed on `exec`."""
    if command not in (_FCNTL["F_GETFD"], _FCNTL["F_SETFD"]):
        raise unsupported("fcntl.fcntl, but for F_GETFD and F_SETFD")
    return _FCNTL["FD_CLOEXEC"] if command == _FCNTL["F_GETFD"] else 0


def adapt_library() -> None:
    """Takes away threads and the rest of `os`."""
    import threading

    def lacking(name: str) -> NoReturn:
        raise AttributeError(f"Saltern's Python does not support os.{name}")

    for name in _MISLEADING.split():
        vars(os).pop(name, None)
    # Code that manages processes of its own names these as it is imported.
    waits = {name: refusing(f"os.{name}") for name in _WAITS.split()}
    linux.provide(os, WNOHANG=1, register_at_fork=lambda **hooks: None, **waits)
    linux.provide(os, __getattr__=lacking, __all__=[n for n in os.__all__ if n in vars(os)])

    threading.Thread.start = refusing("threads")  # type: ignore[method-assign]
