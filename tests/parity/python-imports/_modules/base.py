"""A module that its siblings import."""


def two():
    return 2
