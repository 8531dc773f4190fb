"""Writes a module's manifest, and the interfaces that it uses, to a JSON file.

    python -m saltern_sdk._describe NAME VERSION OUTPUT

It runs on the author's machine, where the host's bindings are stubs.
"""

import inspect
import json
import os
import sys
import traceback
from pathlib import Path

from . import _loading
from ._errors import Error
from ._functions import DECLARED

_BINDINGS = "saltern_host.imports."


def describe(name: str, version: str) -> dict[str, object]:
    """The author's module: its `manifest`, the host's `imports` and the `files` that it loads."""
    opened: set[object] = set()
    sys.addaudithook(lambda event, details: opened.add(details[0]) if event == "open" else None)
    module = _loading.load()
    if not DECLARED:
        raise Error("it has no function. Decorate one with @function() or @state()")
    manifest = {
        "format": 1,
        "name": name,
        "version": version,
        "doc": inspect.getdoc(module) or "",
        "functions": [function.describe(name) for function in DECLARED],
    }
    loaded = {key.removeprefix(_BINDINGS) for key in sys.modules if key.startswith(_BINDINGS)}
    paths = {getattr(it, "__file__", None) for it in list(sys.modules.values())}
    paths |= {os.path.abspath(it) for it in list(opened) if isinstance(it, str) and _is_data(it)}
    files = sorted(path for path in paths if path and Path(path).is_file())
    return {"manifest": manifest, "imports": sorted(loaded), "files": files}


def _is_data(path: str) -> bool:
    """Whether a file that the top level has opened is one that the component's build can read too."""
    return not path.endswith(".pyc") and any(map(Path(path).absolute().is_relative_to, sys.path))


def main(name: str, version: str, output: str) -> None:
    """Runs the command."""
    try:
        Path(output).write_text(json.dumps(describe(name, version)))
    except Error as error:
        sys.exit(f"{_loading.ENTRY}.py: {error}")
    except Exception as error:  # noqa: BLE001 - the author's code may raise anything.
        report = traceback.TracebackException.from_exception(error)
        hidden = (str(Path(__file__).parent), str(Path(traceback.__file__).parent), "<frozen")
        report.stack[:] = [it for it in report.stack if not it.filename.startswith(hidden)]
        sys.exit("".join(report.format()).rstrip())


if __name__ == "__main__":
    main(*sys.argv[1:])
