"""Asks the `saltern` binary, which holds the sandbox and enforces the policy.

`runtime/cli/src/bridge.rs` describes the requests and replies.
"""

import logging
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgpack
import salt.utils.url
from salt.exceptions import CommandExecutionError, SaltInvocationError
from salt.loader.dunder import __grains__, __opts__, __pillar__, loader_context

log = logging.getLogger(__name__)
__salt__ = loader_context.named_context("__salt__")

FORMAT = 1


class Reply(NamedTuple):
    """What a function returned, and the exit code that it asked for."""

    value: Any
    retcode: int


def binary() -> str:
    """The path of the binary. Raises `CommandExecutionError` if there is none."""
    name = __opts__.get("saltern_binary", "saltern")
    path: str | None = shutil.which(name)
    if not path:
        raise CommandExecutionError(f"{name} was not found. Install it, or set saltern_binary")
    return path


def manifests() -> list[dict[str, Any]]:
    """The manifest of each installed module."""
    return list(_ask({"options": {}}).value)


def call(
    function: str, args: Sequence[object], kwargs: Mapping[str, object], saltenv: str | None = None
) -> Reply:
    """Calls one of Saltern's execution functions, with this minion's grains and pillar."""
    saltenv = saltenv or __opts__.get("saltenv") or "base"
    with TemporaryDirectory(prefix="saltern-") as folder:
        options = {
            "id": __opts__["id"],
            "grains": dict(__grains__),
            "saltenv": saltenv,
            "file_client": "local",
            "file_roots": _file_roots(Path(folder), _urls([args, kwargs]), saltenv),
            # This minion has compiled the pillar already.
            "pillar_roots": {},
            "ext_pillar": [],
            "decrypt_pillar": [],
        }
        job = {"function": function, "args": args, "kwargs": kwargs, "pillar": dict(__pillar__)}
        return _ask({"options": options, **job})


def _urls(value: object) -> Iterable[str]:
    """The `salt://` URLs among some arguments."""
    if isinstance(value, str) and value.startswith("salt://"):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _urls(item)


def _file_roots(folder: Path, urls: Iterable[str], saltenv: str) -> dict[str, list[str]]:
    """Fetches files into `folder` with this minion's file client, and gives roots that hold them."""
    is_masterless = __opts__["file_client"] == "local"
    own = __opts__["file_roots"] if is_masterless else {}
    roots = {name: list(folders) for name, folders in own.items()}
    for number, url in enumerate(urls):
        path, named = salt.utils.url.parse(url)
        root, environment = folder / str(number), named or saltenv
        target = (root / path).resolve()
        if target.is_relative_to(root.resolve()) and not url.endswith("/"):
            __salt__["cp.get_file"](url, str(target), environment, makedirs=True)
            roots.setdefault(environment, []).insert(0, str(root))
    return roots


def _ask(request: Mapping[str, object]) -> Reply:
    config = __opts__.get("saltern_config_dir") or Path(__opts__["conf_file"]).parent
    try:
        done = subprocess.run(
            [binary(), "bridge", "--config-dir", config],
            input=msgpack.packb({"format": FORMAT, **request}, default=str),
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise CommandExecutionError(f"Cannot run saltern: {error}") from error
    messages = done.stderr.decode(errors="replace").strip()
    if done.returncode:
        raise CommandExecutionError(f"saltern ended with code {done.returncode}: {messages}")
    for line in messages.splitlines():
        _relay(line)
    reply = msgpack.unpackb(done.stdout, strict_map_key=False)
    if "error" in reply:
        kind = SaltInvocationError if reply["error"] == "arguments" else CommandExecutionError
        raise kind(reply["message"])
    return Reply(reply["value"], reply["retcode"])


def _relay(line: str) -> None:
    """Logs a line such as `[WARNING ] text` at its own level."""
    name, _, text = line.partition("] ")
    level = logging.getLevelName(name.strip("[ "))
    if isinstance(level, int):
        log.log(level, "saltern: %s", text)
    else:
        log.warning("saltern: %s", line)
