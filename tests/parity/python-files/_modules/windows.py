"""A module that is not for this system."""


def __virtual__():
    return False, "this is not Windows"


def version():
    return 11
