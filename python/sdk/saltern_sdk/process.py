"""Programs."""

from collections.abc import Mapping
from dataclasses import dataclass

from saltern_host.imports import process as _host

from ._errors import Error, calls_host

__all__ = ["Output", "run", "which"]


@dataclass(frozen=True)
class Output:
    """What a program left behind. `code` is the negative number of a signal that ended it."""

    code: int
    stdout: str
    stderr: str


@calls_host
def run(
    *arguments: str,
    check: bool = True,
    stdin: str | bytes = b"",
    folder: str | None = None,
    environment: Mapping[str, str] | None = None,
    user: str | None = None,
    timeout: float | None = None,
) -> Output:
    """Runs a program to its end, with no shell. Needs `probe` or `change`.

    Args:
        arguments: The program, and its arguments.
        check: Whether to raise `Error` unless it exits with 0.
        stdin: Its standard input.
        folder: Where it starts.
        environment: Variables to add. Needs `environment`.
        user: Whom it runs as. Needs `run_as`.
        timeout: The seconds after which it is killed, and `Error` raised.
    """
    data = stdin.encode() if isinstance(stdin, str) else stdin
    command = _host.Command(
        program=_host.Program_Arguments(list(arguments)),
        folder=folder,
        base_environment=_host.BaseEnvironment.JOB,
        environment=list((environment or {}).items()),
        path_prefix=None,
        stdin=_host.Input_Bytes(data) if data else _host.Input_Empty(),
        merge_stderr=False,
        user=user,
        group=None,
        umask=None,
        timeout=None if timeout is None else round(timeout * 1000),
    )
    done = _host.run(command)
    if isinstance(done.status, _host.Status_TimedOut):
        raise Error(f"{arguments[0]} did not end within {timeout} seconds")
    if done.truncated:
        raise Error(f"{arguments[0]} wrote more than a module is given")
    sign = -1 if isinstance(done.status, _host.Status_Signalled) else 1
    stdout, stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    output = Output(sign * done.status.value, stdout, stderr)
    if check and output.code:
        raise Error(f"{arguments[0]} failed with code {output.code}: {(stderr or stdout).strip()}")
    return output


@calls_host
def which(name: str) -> str | None:
    """Where a program is, if it is installed."""
    return _host.which(name)
