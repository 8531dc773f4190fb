"""Iterators."""

from collections.abc import Iterator


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """The parts of a text, one at a time."""
    return iter(orig.split(sep))
