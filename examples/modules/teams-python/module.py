"""Teams in a directory that has a JSON API."""

import re

from saltern_sdk import Error, Outcome, context, needs, net, state

# All that the module can reach: one URL, and one key of the pillar.
URL = "https://directory.example/api/teams/{name}"
API = (needs.send(URL), needs.pillar("directory:token"))


def request(method: str, name: str, body: object = None) -> net.Response:
    """A request about one team."""
    if not re.fullmatch(r"[A-Za-z0-9-]+", name):
        raise Error(f"{name!r} is not the name of a team")
    if (token := context.pillar("directory:token")) is None:
        raise Error("The pillar has no directory:token")
    return net.request(method, URL.format(name=name), bearer=token, json=body)


def members_of(name: str) -> list[str] | None:
    """The team's members, if there is such a team."""
    found = request("GET", name)
    return None if found.status == 404 else list(found.ok().json()["members"])


@state(*API)
def present(name: str, members: list[str]) -> Outcome:
    """Keeps a team, with just these members.

    Args:
        name: The team.
        members: Their logins.
    """
    if (old := members_of(name)) == members:
        return Outcome.succeeded("The team has these members")
    change = {"old": old, "new": members}
    if context.is_test():
        return Outcome.pending("The team would be saved", members=change)
    request("PUT", name, {"members": members}).ok()
    return Outcome.succeeded("The team is saved", members=change)


@state(*API)
def absent(name: str) -> Outcome:
    """Removes a team.

    Args:
        name: The team.
    """
    if members_of(name) is None:
        return Outcome.succeeded("There is no such team")
    if context.is_test():
        return Outcome.pending("The team would be removed", removed=name)
    request("DELETE", name).ok()
    return Outcome.succeeded("The team is removed", removed=name)
