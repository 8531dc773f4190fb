"""The names of Salt's that modules import, written for Saltern. The manual lists them."""

from .internals import MODULES as _MODULES

globals().update(_MODULES)
