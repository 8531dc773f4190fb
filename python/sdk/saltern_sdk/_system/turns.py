"""Turns at files, so that reading one and writing it back undoes no other edit.

A file's grant is wide and does not tell whether it means to write what it reads. So it takes the
turn at whatever it opens, and gives all of them up before anything that may take long.
"""

from componentize_py_types import Err
from saltern_host.imports import file, run

from . import paths
from .paths import Path


def take(path: Path) -> None:
    """Waits until no other call edits `path`."""
    at = paths.to_host(path)
    try:
        file.take_turn(at)
    except Err:
        # Another call waits for a file that this one has opened, most likely only to read it.
        run.end_turns()
        with paths.about(path):
            file.take_turn(at)


def end() -> None:
    """Lets other calls edit the files that this one has opened."""
    if not paths.PROCESS.keeps_turns:
        run.end_turns()
