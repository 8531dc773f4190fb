"""The shop's helpers."""

# ruff: noqa: F821

import json
import logging
import os

import salt.utils.files
from salt.exceptions import CommandExecutionError

log = logging.getLogger(__name__)

__virtualname__ = "shop"
__virtual_aliases__ = ("store",)
__func_alias__ = {"list_": "list"}


def __virtual__():
    if __grains__["kernel"] != "Linux":
        return False, "the shop runs on Linux"
    return __virtualname__


def address(scheme="https", path=""):
    """The shop's URL."""
    log.debug("making a URL")
    return f"{scheme}://{__grains__['id']}:{__pillar__['shop']['port']}/{path}"


def arguments(first, second=2, *rest, flag=False, **named):
    """Gives back what it got."""
    own = {key: value for key, value in named.items() if not key.startswith("__pub_")}
    return [first, second, rest, flag, own, named.get("__pub_fun")]


def list_(folder):
    """The names in a folder."""
    return sorted(os.listdir(folder))


def read(path):
    """The data in a JSON file, or None."""
    if not os.path.isfile(path):
        return None
    with salt.utils.files.fopen(path) as file:
        return json.load(file)


def shout(text):
    """Calls a built-in function."""
    return __salt__["test.echo"](text).upper()


def has(function):
    """Whether there is such a function."""
    return function in __salt__


def refuse():
    """Always fails."""
    raise CommandExecutionError("the shop is closed")
