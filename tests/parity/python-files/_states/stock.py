"""Counts of goods, each in a JSON file."""

# ruff: noqa: F821

import json
import os
import subprocess


def counted(name, count, unit="piece"):
    """Has the file hold this count."""
    wanted = {"count": count, "unit": unit}
    found = __salt__["shop.read"](name)
    ret = {"name": name, "result": True, "changes": {}, "comment": "The count is right"}
    if found == wanted:
        return ret
    ret["changes"] = {"old": found, "new": wanted}
    if __opts__["test"]:
        return {**ret, "result": None, "comment": "The count would be set"}
    with open(name + ".new", "w") as file:
        json.dump(wanted, file)
    os.chmod(name + ".new", 0o640)
    os.rename(name + ".new", name)
    return {**ret, "comment": ["The count was set", f"for {__low__['__id__']}"]}


def labelled(name, label):
    """Leaves the work to a built-in state."""
    return __states__["file.managed"](name=name, contents=label, mode="0644")


def open_for_business(name):
    """Asks a program, in a dry run too."""
    system = subprocess.check_output(["uname", "-s"], text=True).strip()
    return {"name": name, "result": True, "changes": {}, "comment": f"Open on {system}"}


def sold_out(name):
    """Always fails."""
    return {"name": name, "result": False, "changes": {}, "comment": "Nothing is left"}


def mod_watch(name, sfun=None, **kwargs):
    """Announces what it watched."""
    result = None if __opts__["test"] else True
    return {"name": name, "result": result, "changes": {"announced": sfun}, "comment": "Announced"}
