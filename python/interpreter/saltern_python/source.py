"""The author's file, and tracebacks that show nothing else."""

import contextlib
import hashlib
import linecache
import marshal
import traceback
from dataclasses import dataclass
from types import CodeType
from typing import Any, cast

from componentize_py_types import Err
from saltern_host.imports import run
from saltern_sdk import _data
from saltern_sdk._system.refusals import Refusal

from .libraries import folder, importing

_MAX_FRAMES = 20
_paths: set[str] = set()


@dataclass(frozen=True)
class Source:
    """A file, as the host sends it."""

    path: str
    # A library's file has none: the host keeps it compiled.
    text: str | None
    name: str
    kind: str
    # Whether the caller may not see its lines.
    is_private: bool
    is_package: bool

    @classmethod
    def of(cls, sent: dict[str, Any], is_private: bool) -> "Source":
        """The file in a request, or one that was sent along for it to import."""
        if "source" not in sent:
            return cls.installed(sent["path"], sent["kind"])
        text = sent["source"].removeprefix("\N{BYTE ORDER MARK}")
        return cls(sent["path"], text, sent["name"], sent["kind"], is_private, sent["is_package"])

    @classmethod
    def installed(cls, path: str, kind: str) -> "Source":
        """A library's file, by the host's name for it."""
        package = path.removesuffix("/__init__.py")
        name = package.rpartition("/")[2].removesuffix(".py")
        return cls(f"{folder.ROOT}/{path}", None, name, kind, False, package != path)

    def compile(self) -> CodeType:
        """Its code. From now on, tracebacks name it, and quote it unless it is private."""
        if self.text is None:
            return importing.code(self.path)
        _paths.add(self.path)
        lines = ["\n" if self.is_private else line for line in self.text.splitlines(True)]
        linecache.cache[self.path] = (len(self.text), None, lines, self.path)
        # Compiling is the dearest part of a call, so the job's memory of this file keeps the result.
        key = f"code {self.path} {hashlib.sha256(self.text.encode()).hexdigest()}"
        if kept := run.get(key):
            return cast(CodeType, marshal.loads(_data.decode(kept)))
        try:
            code = compile(self.text, self.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            if self.is_private:
                error.text = None
            raise
        with contextlib.suppress(Err):
            run.set(key, _data.encode(marshal.dumps(code)))
        return code


def describe(error: BaseException) -> str:
    """An exception as Python prints it, with the author's frames alone."""
    whole = traceback.TracebackException.from_exception(error, lookup_lines=False)
    if isinstance(error, Refusal) and hasattr(error, "stack"):
        whole.stack = error.stack
    if isinstance(error, ModuleNotFoundError) and error.msg.startswith("No module"):
        whole.__notes__ = ["`saltern library install` adds packages that are pure Python."]
    parts = [whole]
    for part in parts:
        own = [frame for frame in part.stack if _is_authors(frame.filename)]
        for frame in own:
            frame.colno = frame.end_colno = None
            frame.end_lineno = frame.lineno
        part.stack = traceback.StackSummary.from_list(own[-_MAX_FRAMES:])
        parts += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
    for part in parts:
        # One that a library raised and handled by itself is not the author's concern.
        if part.__context__ and not part.__context__.stack:
            part.__context__ = None
    return "".join(whole.format()).rstrip()


def was_seen(error: BaseException) -> bool:
    """Whether an exception ever reached the author's code."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(_is_authors(frame.f_code.co_filename) for frame, _ in frames)


def place(refusal: Refusal) -> str:
    """The author's line at which something was refused."""
    own = [f"{at.filename}, line {at.lineno}" for at in refusal.stack if _is_authors(at.filename)]
    return own[-1] if own else ", ".join(_paths)


def _is_authors(path: str) -> bool:
    return path in _paths or path.startswith(folder.ROOT)
