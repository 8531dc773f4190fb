"""A part of it."""

YEAR = 1276
