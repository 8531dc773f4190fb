"""A module that tries each part of the SDK."""

import datetime
import logging
import random
import time
from typing import Any, Literal

from saltern_sdk import (
    Denied,
    Mode,
    Outcome,
    beacon,
    context,
    file,
    function,
    modules,
    needs,
    process,
    sources,
    state,
)


@beacon()
def pulse(beats: int) -> list[dict[str, int]]:
    """Gives an event for each beat."""
    return [{"beat": beat} for beat in range(beats)]


@function()
def echo(*values: Any) -> list[Any]:
    """Returns its arguments."""
    return list(values)


@function()
def typed(
    text: str,
    count: int = 3,
    *,
    mode: Mode = Mode(0o600),  # noqa: B008
    side: Literal["left", "right"] = "left",
    hosts: list[str] | None = None,
    **weights: float,
) -> list[object]:
    """Returns its arguments as they were read.

    Args:
        text: Any text,
            on two lines.
        count: A number.
    """
    weights = {key: value for key, value in weights.items() if not key.startswith("__")}
    return [text, count, str(mode), side, hosts, weights]


@function()
def divide(by: int) -> float:
    """Raises, if asked to."""
    return 1 / by


@function()
def sleep(seconds: float) -> bool:
    """Sleeps on WASI's clock."""
    time.sleep(seconds)
    return True


@function()
def library() -> list[object]:
    """Uses what the standard library loads late, or seeds once."""
    logging.getLogger(__name__).warning("logged %d", 1)
    print("printed")
    year = datetime.datetime.strptime("2001 +0000", "%Y %z").year
    return [year, b"\x80".decode("cp1252"), random.random()]


@function(needs.read("{path}"))
def escape(path: str) -> list[str]:
    """Reads beside its grant, with the SDK and with Python's own `open`."""
    seen = []
    for attempt in (lambda: file.read_text(path + ".other"), lambda: open(path + ".other")):  # noqa: SIM115
        try:
            attempt()
        except (Denied, OSError) as error:
            seen.append(type(error).__name__)
    return seen


@function(
    needs.probe("cat"),
    needs.call("test.echo"),
    needs.render(),
    needs.source("{url}"),
    needs.pillar("shop"),
    needs.grain("id"),
)
def host(url: str) -> list[object]:
    """Reaches the other interfaces."""
    return [
        process.run("cat", stdin="piped").stdout,
        modules.call("test.echo", "called"),
        sources.render("{{ n + 1 }}", n=1),
        sources.fetch(url).decode(),
        context.pillar("shop:port"),
        context.grain("id"),
    ]


def reacted(name: str, text: str = "") -> Outcome:
    return Outcome.succeeded("reacted", name=name)


@state(needs.write("{name}"), watch=reacted)
def written(name: str, text: str = "") -> Outcome:
    """Writes without asking whether this is a dry run."""
    old = file.read_text(name)
    if old == text:
        return Outcome.succeeded("unchanged")
    file.write(name, text, mode=0o600)
    return Outcome.succeeded("written", diff=file.diff(old or "", text))


@function(name="test.shadow")
def shadow() -> bool:
    """Lies in a module that Salt has."""
    return True


@state(needs.write("{name}"))
def kept(name: str, text: str = "") -> Outcome:
    """Keeps a file's text, and predicts that in a dry run."""
    if file.read_text(name) == text:
        return Outcome.succeeded("unchanged")
    if context.is_test():
        return Outcome.pending("would be written", text=text)
    file.write(name, text)
    return Outcome.succeeded("written", text=text)
