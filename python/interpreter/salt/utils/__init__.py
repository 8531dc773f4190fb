"""Helpers for modules. Those that are named here had these names until Salt 3000."""

from .args import clean_kwargs, shlex_split
from .data import is_true
from .files import fopen, mkstemp
from .network import gen_mac
from .path import which, which_bin
from .platform import is_darwin, is_linux, is_windows
from .stringutils import to_bytes, to_str

__all__ = [
    "clean_kwargs",
    "fopen",
    "gen_mac",
    "is_darwin",
    "is_linux",
    "is_true",
    "is_windows",
    "mkstemp",
    "shlex_split",
    "to_bytes",
    "to_str",
    "which",
    "which_bin",
]
