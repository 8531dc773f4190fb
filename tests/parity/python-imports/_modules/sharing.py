"""Shares objects with the template that calls it."""

import ipaddress


class Prefix:
    def __init__(self, text):
        self.interface = ipaddress.ip_interface(text)

    @property
    def ip(self):
        return self.interface.ip

    @property
    def broken(self):
        raise ValueError

    def __str__(self):
        return f"prefix {self.interface}"


def prefixes(*texts):
    return {"all": [Prefix(text) for text in texts]}


def stock(shelves, sold):
    shelves["salt"].append(2)
    shelves["old"], shelves["pepper"] = shelves["pepper"], [4]
    del shelves["gone"]
    sold.clear()
    return shelves["salt"]
