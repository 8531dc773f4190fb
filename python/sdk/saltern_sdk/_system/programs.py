"""`subprocess.Popen`, on which the rest of `subprocess` runs as it is.

The host runs a program from its start to its end. So a program starts when its result is first
needed, or before anything else touches the machine, by when its input and time limit are known.
"""

import errno
import io
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import IO, Any, Self

from saltern_host.imports import process

from . import environment, linux, paths, pending, turns
from .paths import PROCESS, Path
from .refusals import RAISED, Denied, refuse_options, unsupported

_UNHEARD = (None, subprocess.DEVNULL, subprocess.STDOUT)

_unstarted: list["Popen"] = []


def install() -> None:
    """Replaces `Popen` and `os.system`."""
    linux.provide(subprocess, Popen)
    linux.provide(os, system)


def adapt_library() -> None:
    """Has `shutil.which` search the job's `PATH`, which `os.environ` may not show."""
    import shutil

    search = shutil.which

    def which(cmd: Any, mode: int = os.F_OK | os.X_OK, path: Any = None) -> Any:
        if path is not None or mode != os.X_OK or not isinstance(cmd, str) or "/" in cmd:
            return search(cmd, mode, path)
        pending.settle()
        with paths.about(cmd):
            return process.which(cmd)

    linux.provide(shutil, which)


def release() -> None:
    """Starts the programs that nothing has waited for. Those that can outlive the call do."""
    while _unstarted:
        _unstarted[0].release()


def system(command: str) -> int:
    """`os.system`, which returns a status in the form of `wait(2)`."""
    code = subprocess.call(command, shell=True)
    return -code if code < 0 else code << 8


class _Input(io.BytesIO):
    """A program's standard input, which is gathered until the program starts."""

    def __init__(self, on_close: Callable[[], None]) -> None:
        super().__init__()
        self._on_close = on_close
        self.gathered = b""
        self.is_sent = False

    def write(self, data: Any) -> int:
        if self.is_sent and data:
            raise unsupported("a dialogue with a program", "Give it all of its input first.")
        return super().write(data)

    def close(self) -> None:
        if not self.closed:
            self.gathered = self.getvalue()
            super().close()
            self._on_close()


class _Output(io.RawIOBase):
    """A program's standard output or error. Reading it runs the program."""

    def __init__(self, run: Callable[[], object]) -> None:
        self._run = run
        self.produced = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._run()
        return self.produced.readinto(buffer)


class Popen:
    """`subprocess.Popen`. A program inherits no descriptor, and always has a session of its own."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(
        self,
        args: Any,
        bufsize: int = -1,
        executable: Path | None = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        preexec_fn: object = None,
        close_fds: bool = True,
        shell: bool = False,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        universal_newlines: bool | None = None,
        startupinfo: object = None,
        creationflags: int = 0,
        restore_signals: bool = True,
        start_new_session: bool = False,
        pass_fds: tuple[int, ...] = (),
        *,
        user: str | int | None = None,
        group: str | int | None = None,
        extra_groups: object = None,
        encoding: str | None = None,
        errors: str | None = None,
        text: bool | None = None,
        umask: int = -1,
        pipesize: int = -1,
        process_group: int | None = None,
    ) -> None:
        if startupinfo is not None or creationflags:
            name = "creationflags" if startupinfo is None else "startupinfo"
            raise ValueError(f"{name} is only supported on Windows platforms")
        refuse_options(
            "Popen",
            preexec_fn=preexec_fn,
            pass_fds=pass_fds or None,
            extra_groups=extra_groups,
            process_group=process_group or None,
        )
        pending.settle()
        self.args = args
        self.returncode: int | None = None
        self.text_mode = bool(encoding or errors or text or universal_newlines)
        self.encoding, self.errors = encoding, errors
        self._pid = 0
        self._failure: Exception | None = None
        self._name, program = _program(args, shell, executable)
        base, variables = environment.for_program(env)
        folder = PROCESS.folder if cwd is None else cwd
        self._command = process.Command(
            program=program,
            folder=None if folder is None else paths.spelled(os.path.abspath(folder)),
            base_environment=base,
            environment=sorted(variables.items()),
            path_prefix=None,
            stdin=_input(stdin),
            merge_stderr=stderr == subprocess.STDOUT,
            user=None if user is None else str(user),
            group=None if group is None else str(group),
            umask=umask if umask >= 0 else PROCESS.umask if PROCESS.has_own_umask else None,
            timeout=None,
        )
        self._cwd = cwd
        # `run` and `call` wait at once, so they need no look at the program beforehand.
        if not shell and sys._getframe(1).f_globals is not vars(subprocess):
            _require(self._name, env)

        self._input = _Input(self._schedule) if stdin == subprocess.PIPE else None
        self.stdin = self._input and self._layered(self._input)
        self._sinks = [_sink(stdout, 1, self._run), _sink(stderr, 2, self._run)]
        self.stdout, self.stderr = (
            self._layered(io.BufferedReader(sink)) if isinstance(sink, _Output) else None
            for sink in self._sinks
        )
        is_heard = any(each not in _UNHEARD for each in (stdout, stderr))
        self._can_go_alone = not is_heard and not self._input
        self._is_daemon = start_new_session
        _unstarted.append(self)
        if not self._input:
            self._schedule()

    @property
    def pid(self) -> int:
        self.release()
        return self._pid

    def wait(self, timeout: float | None = None) -> int:
        return self._run(timeout)

    def poll(self) -> int:
        return self._run()

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if self.stdin and not self.stdin.closed:
            if input:
                self.stdin.write(input)
            self.stdin.close()
        self._run(timeout)
        stdout, stderr = (_drain(stream) for stream in (self.stdout, self.stderr))
        return stdout, stderr

    def send_signal(self, sig: int) -> None:
        if self.returncode is None and not self._failure:
            raise unsupported("signals to a program", "Give wait or communicate a timeout.")

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stream in filter(None, (self.stdout, self.stderr, self.stdin)):
            stream.close()
        if self in _unstarted:
            self._run()

    def __repr__(self) -> str:
        return f"<Popen: returncode: {self.returncode} args: {self.args!r}>"

    def release(self) -> None:
        """Starts it, in the background unless the author has a pipe or a file to it."""
        if self not in _unstarted:
            return
        if not self._can_go_alone:
            self._run()
            return
        self._take_turn()
        with paths.about(self._name):
            self._pid = process.start(self._command)

    def _layered(self, stream: Any) -> IO[Any]:
        if self.text_mode:
            return io.TextIOWrapper(stream, self.encoding, self.errors, write_through=True)
        return stream  # type: ignore[no-any-return]

    def _schedule(self) -> None:
        if self in _unstarted:
            pending.add(self._run_unasked)

    def _run_unasked(self) -> None:
        (self.release if self._is_daemon else self._run)()

    def _take_turn(self) -> None:
        _unstarted.remove(self)
        pending.discard(self._run_unasked)

    def _run(self, timeout: float | None = None) -> int:
        if self in _unstarted:
            self._take_turn()
            try:
                self._execute(timeout)
            except OSError as error:
                self._failure = error
        if self.returncode is None:
            raise self._failure or unsupported("waiting for a program in the background")
        return self.returncode

    def _execute(self, timeout: float | None) -> None:
        if self._input:
            given = self._input.gathered if self._input.closed else self._input.getvalue()
            self._command.stdin = process.Input_Bytes(given)
            self._input.is_sent = True
        self._command.timeout = None if timeout is None else max(1, round(timeout * 1000))
        turns.end()
        try:
            with paths.about(self._name):
                done = process.run(self._command)
        except OSError as error:
            if self._cwd is None or isinstance(error, Denied) or os.path.isdir(self._cwd):
                raise
            number = errno.ENOTDIR if os.path.exists(self._cwd) else errno.ENOENT
            raise paths.fail(number, self._cwd) from None
        if done.truncated:
            raise OSError(errno.EFBIG, f"{self._name} wrote more than a module is given")
        for sink, data in zip(self._sinks, (done.stdout, done.stderr), strict=True):
            if isinstance(sink, _Output):
                sink.produced = io.BytesIO(data)
            elif sink is not None:
                os.write(sink, data)
                os.close(sink)
        self._pid = done.pid
        if isinstance(done.status, process.Status_TimedOut):
            self.returncode = -signal.SIGKILL
            outputs = (done.stdout or None, done.stderr or None)
            raise subprocess.TimeoutExpired(self.args, timeout or 0, *outputs)
        sign = -1 if isinstance(done.status, process.Status_Signalled) else 1
        self.returncode = sign * done.status.value


def _program(args: Any, shell: bool, executable: Path | None) -> tuple[str, process.Program]:
    """A program's name for errors, and what the host is to run."""
    is_one = isinstance(args, str | bytes | os.PathLike)
    words = [paths.spelled(word) for word in ([args] if is_one else args)]
    if not shell:
        words[0] = paths.spelled(executable) if executable else words[0]
        return words[0], process.Program_Arguments(words)
    interpreter = paths.spelled(executable or "/bin/sh")
    # Words after the line are the shell's own arguments.
    line = words[0] if len(words) == 1 else f"exec {shlex.join([interpreter, '-c', *words])}"
    return interpreter, process.Program_Line(process.Line(line, interpreter))


def _require(name: str, env: Mapping[str, str] | None) -> None:
    """Raises now if a program is not there, as CPython does, provided that the file may look."""
    if (env and "PATH" in env) or ("/" in name and not name.startswith("/")):
        return
    try:
        with paths.about(name):
            if process.which(name) is None and not ("/" in name and os.path.exists(name)):
                raise paths.fail(errno.ENOENT, name)
    except Denied as error:
        RAISED.remove(error)


def _input(stdin: Any) -> process.Input:
    if stdin in (None, subprocess.PIPE, subprocess.DEVNULL):
        return process.Input_Empty()
    if not isinstance(stdin, int) and isinstance(getattr(_binary(stdin), "raw", None), _Output):
        return process.Input_Bytes(_binary(stdin).read())
    with open(_fd(stdin), "rb", closefd=False) as stream:
        return process.Input_Bytes(stream.read())


def _sink(target: Any, inherited: int, run: Callable[[], object]) -> _Output | int | None:
    """Where an output goes. A descriptor is the program's own, which the author cannot close."""
    if target == subprocess.PIPE:
        return _Output(run)
    if target in (subprocess.DEVNULL, subprocess.STDOUT):
        return None
    return os.dup(inherited if target is None else _fd(target))


def _binary(stream: Any) -> Any:
    return getattr(stream, "buffer", stream)


def _fd(stream: Any) -> int:
    return stream if isinstance(stream, int) else int(stream.fileno())


def _drain(stream: IO[Any] | None) -> Any:
    if stream is None or stream.closed:
        return None
    with stream:
        return stream.read()
