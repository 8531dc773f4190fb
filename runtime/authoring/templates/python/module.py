"""Greets people."""

from saltern_sdk import Outcome, context, file, function, needs, state


@function()
def hello(name: str = "world") -> str:
    """Returns a greeting.

    Args:
        name: Whom to greet.
    """
    return f"Hello, {name}!"


@state(needs.write("/etc/motd.d/{name}"))
def greeted(name: str) -> Outcome:
    """Keeps a greeting in the message of the day.

    Args:
        name: Whom to greet, and the name of the file.
    """
    path, text = f"/etc/motd.d/{name}", f"Hello, {name}!\n"
    if file.read_text(path) == text:
        return Outcome.succeeded("The greeting is in place")
    if context.is_test():
        return Outcome.pending("The greeting would be written", text=text)
    file.write(path, text)
    return Outcome.succeeded("The greeting is written", text=text)
