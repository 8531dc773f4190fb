"""Shares `__context__` with another file."""


def leave(what):
    __context__["left"] = what  # noqa: F821
    return __salt__["more.left"]()  # noqa: F821
