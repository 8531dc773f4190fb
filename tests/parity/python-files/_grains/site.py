"""Where this machine stands."""


def place():
    return {"site": {"city": "Halle", "floor": 2}, "os_family": "Shop", "in_file": "code", "in_config": "code"}


def derived(grains):
    return {"kernel_in_capitals": grains["kernel"].upper()}


def _private():
    return {"private": True}
