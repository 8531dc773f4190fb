"""Salt's own package, and the few places where it must be fitted to the sandbox."""

import functools
import os
import sys
import tempfile
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from saltern_sdk._system import adapters, linux

from .. import dunders
from .importing import Importer, intercepted

# The host does these better: without threads, under a narrower grant, and in a dry run too.
_THROUGH_THE_HOST = {
    "salt.modules.cmdmod": "run run_all run_stdout retcode _run_quiet _run_all_quiet _retcode_quiet",
    "salt.utils.http": "query",
    "salt.utils.network": "ip_addrs",
    "salt.utils.path": "which",
    "salt.utils.platform": "is_proxy",
}


def install() -> None:
    """Has `import salt` find it."""
    ours = [name for name in sys.modules if name.partition(".")[0] == "salt"]
    for name, functions in _THROUGH_THE_HOST.items():
        kept = {each: getattr(sys.modules[name], each) for each in functions.split()}
        adapters.after(name, functools.partial(linux.provide, **kept))
    for name in ours:
        del sys.modules[name]
    adapters.around("salt.config", _config)
    adapters.after("salt.loader.context", _loader_context)
    # Its lock is against Salt's other jobs, and here opening a file takes the turn at it.
    adapters.after("salt.utils.files", lambda files: linux.provide(files, flopen=files.fopen))
    # It loads OpenSSL as it is imported, for a part of the master's protocol.
    adapters.around("salt.utils.rsax931", lambda module, run: None)


def adapt_plugin(module: ModuleType) -> None:
    """What `temp.file` and `temp.dir` make is for the caller to keep, so not in the private folder."""
    if module.__name__ == "salt.loaded.int.module.temp":
        makers = {name: _shared(getattr(tempfile, name)) for name in ("mkdtemp", "mkstemp")}
        vars(module)["tempfile"] = SimpleNamespace(**makers)


def _shared(make: Callable[[str, str, str], object]) -> Callable[[str, str, str | None], object]:
    return lambda suffix, prefix, parent: make(suffix, prefix, parent or os.getenv("TMPDIR", "/tmp"))


def _config(module: ModuleType, run: adapters.Run) -> None:
    """It sizes a master's buffers by the machine's memory, which takes native code or a grant."""
    psutil = SimpleNamespace(virtual_memory=lambda: SimpleNamespace(total=0))

    def importer(plain: Importer, name: str, *args: Any, **kwargs: Any) -> Any:
        return psutil if name == "psutil" else plain(name, *args, **kwargs)

    with intercepted(module, importer):
        run()


def _loader_context(module: ModuleType) -> None:
    """Code that is no plug-in finds `__opts__` and the rest through the loader that is running."""
    # Salt checks for this type, and then asks for the `value()` that ours have too.
    for variable in (dunders.SALT, dunders.OPTS, dunders.CONTEXT):
        module.NamedLoaderContext.register(type(variable))
    pack = dunders.COMMON | {"__file_client__": None}
    module.loader_ctxvar.set(SimpleNamespace(pack=pack, pack_self=None, parent_loader=None))
