"""Who and where the call is. What describes the machine comes from its grains."""

import os
import sys
from typing import Any

from saltern_host.imports import context

from saltern_sdk import _data

from . import accounts, linux, paths
from .refusals import unsupported


def install() -> None:
    """Replaces WASI's made-up answers in `os`."""
    linux.provide(os, getuid, getgid, getlogin, uname, geteuid=getuid, getegid=getgid)
    linux.provide(os, cpu_count, process_cpu_count=cpu_count)


def adapt_library() -> None:
    """Corrects what the library concluded at build time, when it had to know that it is on WASI."""
    import logging
    import platform
    import socket

    def getfqdn(name: str = "") -> str:
        if name not in ("", gethostname()):
            raise unsupported("name lookups", "Call dnsutil or dig through __salt__.")
        return str(_grain("fqdn"))

    def architecture() -> tuple[str, str]:
        """That of every machine that Saltern runs on, and not of this interpreter."""
        return "64bit", "ELF"

    sys.platform = "linux"
    # Every record would ask for it.
    logging.logProcesses = False
    linux.provide(os, getpid)
    linux.provide(socket, gethostname, getfqdn)
    linux.provide(
        platform, architecture, system=lambda: "Linux", node=gethostname, _uname_cache=None
    )


def getuid() -> int:
    return int(context.current().uid)


def getgid() -> int:
    return int(accounts.getpwuid(getuid()).pw_gid)


def getlogin() -> str:
    return str(accounts.getpwuid(getuid()).pw_name)


def getpid() -> int:
    # `tempfile` asks, to notice a fork.
    return paths.PROCESS.pid or 1


def gethostname() -> str:
    return str(_grain("nodename"))


def uname() -> os.uname_result:
    names = ("kernel", "nodename", "kernelrelease", "kernelversion", "cpuarch")
    return os.uname_result(tuple(map(_grain, names)))


def cpu_count() -> int:
    return int(_grain("num_cpus"))


def _grain(name: str) -> Any:
    with paths.about(None):
        return _data.decode(context.grain(name) or "null")
