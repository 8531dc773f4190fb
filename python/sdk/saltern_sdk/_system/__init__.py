"""Linux, as Python sees it, made of the host's capabilities. Importing this puts it in place.

Only the lowest layer is replaced: `os`, `open`, `Popen` and a few modules that WASI lacks. `shutil`,
`pathlib`, `glob`, `tempfile` and the rest are CPython's own, and run on top of it.
"""

import atexit
import sys
import weakref
from typing import Any

from . import linux

linux.install()

# `subprocess` imports `selectors`, which keeps the `select` that it finds.
from . import network

network.install()

from . import (  # They keep constants that `linux` has just corrected.
    accounts,
    clock,
    descriptors,
    environment,
    files,
    identity,
    paths,
    pending,
    programs,
    streams,
    unavailable,
)

_KEEP_WHAT_THEY_FIND = {"datetime", "glob", "pathlib", "shutil", "tarfile", "tempfile"}

if _early := _KEEP_WHAT_THEY_FIND & set(sys.modules):
    raise ImportError(f"{_early} would bypass the host, having been imported before {__name__}")
for _part in (accounts, clock, descriptors, files, identity, programs, streams, unavailable):
    _part.install()


def adapt_library() -> None:
    """Corrects the modules that have been imported since."""
    for part in (files, identity, programs, unavailable):
        part.adapt_library()
    # Finalizers also free the host's contents, which `end` still needs. So it runs them last.
    atexit.unregister(weakref.finalize._exitfunc)  # type: ignore[attr-defined]
    weakref.finalize._registered_with_atexit = True  # type: ignore[attr-defined]


def begin(process: dict[str, Any]) -> None:
    """Takes from the host what differs from one call to the next."""
    paths.PROCESS.folder = process.get("folder")
    paths.PROCESS.umask = process.get("umask", paths.PROCESS.umask)
    paths.PROCESS.pid = process.get("pid")
    # componentize-py empties it as an instance starts, and `argparse` needs a program's name.
    sys.argv = sys.argv or ["saltern"]
    environment.begin()
    clock.begin()


def end(is_last: bool = True) -> None:
    """Does what the end of a process would: whatever is still open is written.

    If more calls are to come, it then stays open.
    """
    if not is_last:
        streams.close_all()
        programs.release()
        pending.settle()
        return
    try:
        atexit._run_exitfuncs()
        programs.release()
        pending.settle()
    finally:
        streams.close_all()
        descriptors.close_all()
        weakref.finalize._exitfunc()  # type: ignore[attr-defined]
