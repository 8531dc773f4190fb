"""A package among the utilities."""

from .books import YEAR

__all__ = ["YEAR"]
