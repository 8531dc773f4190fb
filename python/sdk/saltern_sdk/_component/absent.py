"""Stand-ins for the interfaces that the manifest gives no reason to import."""

from collections.abc import Callable
from typing import Any, NoReturn

from saltern_build import NAME
from saltern_host.imports import accounts

from .._system import paths
from .._system.refusals import denied

# What a function or a whole interface does, and the needs that allow it.
_DENIALS = {
    "accounts": ("look up accounts", "needs.list_accounts()"),
    "file": ("reach {}", "needs.stat(PATH), needs.read(PATH) or needs.write(PATH)"),
    "net": ("connect to a server", 'needs.connect("tcp://HOST:PORT") or needs.consult(ADDRESS)'),
    "process": ("run programs", "needs.probe(WORDS), needs.change(WORDS) or needs.shell(LINE)"),
    "process.set_variable": ("set the environment variable {}", "needs.environment(NAME)"),
}


def stand_in(interface: str, name: str) -> Callable[..., Any]:
    """What to do in place of a function of such an interface."""

    def deny(subject: object = "", *_: object, **__: object) -> NoReturn:
        deed, needs = _DENIALS.get(f"{interface}.{name}", _DENIALS[interface])
        raise denied(
            f"Denied: module {NAME} may not {deed.format(subject)}: its manifest does not ask for "
            f"that.\nTo allow it, give the function's decorator {needs}"
        )

    return _ANSWERS.get(f"{interface}.{name}", deny)


def _find_user(name: str) -> accounts.User | None:
    """A user, by name or number."""
    with paths.about(None):
        if not name.isdigit():
            return accounts.find_user(name)
        users = map(accounts.find_user, accounts.list_users())
        return next((user for user in users if user and user.uid == int(name)), None)


def _find_group(name: str) -> accounts.Group | None:
    with paths.about(None):
        return accounts.find_group(name)


# The functions that have no error to return. `pwd` and `grp` must do without `file`.
_ANSWERS: dict[str, Callable[..., Any]] = {
    "file.find_group": _find_group,
    "file.find_user": _find_user,
    "process.variables": list,
}
