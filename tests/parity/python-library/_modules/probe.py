"""Runs a file of Python a line at a time, and says what each line gave."""

import os


def run(path, folder):
    """Each line's value or exception. Lines share their variables, and start in `folder`."""
    with open(path) as file:
        lines = [line for line in file.read().splitlines() if line and line[0] != "#"]
    os.makedirs(folder)
    os.chdir(folder)
    variables = dict(globals())
    return {f"{number}: {line}": _outcome(line, variables) for number, line in enumerate(lines)}


def _outcome(line, variables):
    try:
        try:
            code = compile(line, "line", "eval")
        except SyntaxError:
            code = compile(line.replace(" ;; ", "\n"), "line", "exec")
        return repr(eval(code, variables))
    except Exception as error:  # noqa: BLE001
        return f"raises {type(error).__name__}: {error}"


def recall(key):
    """What an earlier call left in `__context__`."""
    found = sorted(__context__.get(key, ()))  # noqa: F821
    __context__["recalled"] = ("by", key)  # noqa: F821
    return found


def leave_open(path):
    """Writes a file, and never closes it."""
    open(path, "w").write("written all the same")  # noqa: SIM115
