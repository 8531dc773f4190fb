"""A utility that is imported, and also called through `__utils__`."""


def gross(net):
    return net * 119 // 100
