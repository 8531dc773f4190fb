"""Errors, in terms of the author's files."""

import linecache
import sys
import traceback
from importlib.util import decode_source

from .._system.refusals import Refusal

_MAX_FRAMES = 20
# Where Python's library, the bindings and the SDK are.
_OURS = ("<", "/python/", "/bundled/", "/world/", f"/{__file__.split('/')[1]}/")

# The author's files: their names in the project, by their paths.
_names: dict[str, str] = {}


def remember(files: dict[str, str]) -> None:
    """Keeps the lines of the author's files, which cannot be read in a call."""
    _names.update(files)
    for path in files:
        with open(path, "rb") as stream:
            lines = [f"{line}\n" for line in decode_source(stream.read()).split("\n")]
        # With no time, Python never compares them with the file.
        linecache.cache[path] = (0, None, lines, path)


def describe(error: BaseException) -> str:
    """An exception as Python prints it, but with the author's frames alone."""
    frames = [
        f'  File "{_names[path]}", line {number}, in {frame.f_code.co_name}\n'
        f"    {linecache.getline(path, number).strip()}\n"
        for frame, number in traceback.walk_tb(error.__traceback__)
        if (path := frame.f_code.co_filename) in _names
    ]
    heading = "Traceback (most recent call last):\n" if frames else ""
    notes = [*getattr(error, "__notes__", ())]
    # Only a call has no path.
    if isinstance(error, ModuleNotFoundError) and not sys.path:
        notes.append("Only what is imported at the top of a file is built into the module.")
    text = f"{heading}{''.join(frames[-_MAX_FRAMES:])}{type(error).__name__}: {error}"
    return "\n".join((text, *notes))


def is_foreign(path: str) -> bool:
    """Whether a file is the author's, or in a package that they chose."""
    return not path.startswith(_OURS)


def was_seen(error: BaseException) -> bool:
    """Whether an exception ever reached such a file."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(is_foreign(frame.f_code.co_filename) for frame, _ in frames)


def place(refusal: Refusal) -> str:
    """The author's line at which something was refused."""
    own = [at for at in refusal.stack if at.filename in _names]
    return f"{_names[own[-1].filename]}, line {own[-1].lineno}" if own else "The module"
