"""Variables in the shell files of /etc/default. Comments and other lines stay as they are."""

import re
import shlex

from saltern_sdk import Error, Outcome, context, file, function, needs, state

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# One shell word, whose quoted parts may span lines.
WORD = r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;])*"""
ASSIGNMENT = re.compile(rf"^([ \t]*(?:export[ \t]+)?)({NAME})=({WORD})", re.MULTILINE | re.DOTALL)


def parse(text: str) -> dict[str, str]:
    """Each variable's last value, unquoted but not expanded."""
    return {key: "".join(shlex.split(word)) for _, key, word in ASSIGNMENT.findall(text)}


@function(needs.read("/etc/default/{name}"))
def read(name: str) -> dict[str, str]:
    """Returns the variables that a file sets.

    Args:
        name: The file's name in /etc/default.
    """
    return parse(file.read_text(f"/etc/default/{name}") or "")


@state(needs.write("/etc/default/{name}"))
def present(name: str, values: dict[str, str]) -> Outcome:
    """Keeps variables at their values.

    Args:
        name: The file's name in /etc/default.
        values: The variables, and their values. These are quoted for the shell.
    """
    if wrong := [key for key in values if not re.fullmatch(NAME, key)]:
        raise Error(f"{wrong[0]!r} cannot name a variable")
    path = f"/etc/default/{name}"
    text = file.read_text(path) or ""
    old = parse(text)
    new = {key: value for key, value in values.items() if old.get(key) != value}
    if not new:
        return Outcome.succeeded(f"{path} has these values")
    changes = {key: {"old": old.get(key), "new": value} for key, value in new.items()}
    if context.is_test():
        return Outcome.pending(f"{path} would be changed", **changes)

    def assign(found: re.Match[str]) -> str:
        start, key, _ = found.groups()
        return f"{start}{key}={shlex.quote(new[key])}" if key in new else found[0]

    text = ASSIGNMENT.sub(assign, text)
    added = [f"{key}={shlex.quote(value)}\n" for key, value in new.items() if key not in old]
    if added and text and not text.endswith("\n"):
        text += "\n"
    file.write(path, text + "".join(added))
    return Outcome.succeeded(f"{path} is changed", **changes)
