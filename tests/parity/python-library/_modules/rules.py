"""What the loader takes from a file, and under which names."""

from os.path import join

from salt.utils.decorators import depends

__virtual_aliases__ = ("nickname",)
__all__ = ["failing", "join", "lacking", "replaced", "served", "started"]

STARTED = []


def __init__(opts):
    STARTED.append(opts["id"])


def __virtual__():
    return True


def started():
    return STARTED


def failing():
    __context__["retcode"] = 3  # noqa: F821
    return "returned all the same"


def unlisted():
    pass


@depends("join", True)
def served():
    pass


@depends("json")
def lacking():
    pass


@depends(False, fallback_function=started)
def replaced():
    pass
