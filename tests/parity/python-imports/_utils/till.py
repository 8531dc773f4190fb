"""A utility under another name."""

__virtualname__ = "cash"


def __virtual__():
    return __virtualname__


def rounded(cents):
    return cents - cents % 5
