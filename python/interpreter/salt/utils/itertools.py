"""Iterators."""

from collections.abc import Iterator


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """The parts of a text, one at a time. A separator at its end starts no further part."""
    parts = orig.split(sep)
    return iter(parts[:-1] if parts[-1:] == [""] else parts)
