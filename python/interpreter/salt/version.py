"""The release of Salt that Saltern answers as."""

from saltern_python.dunders import GRAINS

__all__ = ["__version__", "__version_info__"]  # noqa: F822 - they are fetched when they are used.


def __getattr__(name: str) -> object:
    if name == "__version__":
        return GRAINS["saltversion"]
    if name == "__version_info__":
        return tuple(GRAINS["saltversioninfo"])
    raise AttributeError(f"module 'salt.version' has no attribute {name!r}")
