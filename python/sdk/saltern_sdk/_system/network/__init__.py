"""`_socket`, `_ssl` and `select`, made of the host's connections.

`socket`, `ssl` and `selectors` are CPython's own, and run on top of them.

constants    Linux's and OpenSSL's numbers
errors       the exceptions, and the host's failures as those
channel      what a socket's descriptor stands for
sockets      `_socket.socket`
names        addresses and lookups
polling      `select`
contexts     `_ssl._SSLContext`
sessions     `_ssl._SSLSocket`
packages     corrections to `requests` and its kin
"""

import _socket as wasi
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import descriptors, linux, paths
from ..unavailable import refusing
from . import constants, contexts, errors, names, packages, polling, sessions, sockets

# They only compute, so WASI's are right.
_KEPT = "error gaierror herror timeout htonl htons ntohl ntohs inet_aton inet_ntoa"
_NO_LOOKUP = "gethostbyaddr getnameinfo if_indextoname if_nameindex if_nametoindex"
_KEEP_WHAT_THEY_FIND = {"selectors", "socket", "ssl"}


def install() -> None:
    """Puts the three in place of WASI's."""
    if early := _KEEP_WHAT_THEY_FIND & set(sys.modules):
        raise ImportError(f"{early} would bypass the host, having been imported before {__name__}")
    _replace(
        "_socket",
        sockets.socket,
        sockets.getdefaulttimeout,
        sockets.setdefaulttimeout,
        descriptors.close,
        descriptors.dup,
        *names.FUNCTIONS,
        SocketType=sockets.socket,
        socketpair=refusing("socket.socketpair"),
        has_ipv6=True,
        **{name: getattr(wasi, name) for name in _KEPT.split()},
        **{name: refusing(f"socket.{name}") for name in _NO_LOOKUP.split()},
        **constants.SOCKET,
    )
    _replace("select", polling.select, polling.poll, error=OSError, **constants.POLL)
    _replace(
        "_ssl",
        *errors.OF_TLS,
        contexts.txt2obj,
        _SSLContext=contexts.Context,
        _SSLSocket=sessions.Session,
        nid2obj=contexts.txt2obj,
        MemoryBIO=sessions.MemoryBIO,
        SSLSession=sessions.SSLSession,
        RAND_add=lambda data, entropy: None,
        RAND_bytes=os.urandom,
        RAND_status=lambda: True,
        get_default_verify_paths=lambda: ("SSL_CERT_FILE", paths.AUTHORITIES, "SSL_CERT_DIR", ""),
        **constants.SSL,
    )
    packages.install()


def _replace(name: str, /, *functions: Callable[..., Any], **others: object) -> None:
    sys.modules[name] = ModuleType(name)
    linux.provide(sys.modules[name], *functions, **others)
