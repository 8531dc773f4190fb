"""How the speed benchmark runs a program, and prints what that took."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    """What a process took."""

    seconds: float
    mib: float
    # In seconds, with that of its children.
    processor: float

    def __str__(self) -> str:
        milliseconds = self.seconds * 1000
        return f"{milliseconds:,.{1 if milliseconds < 100 else 0}f} ms, {self.mib:.0f} MiB"


def run(command: list[str], output: Path, env: dict[str, str] | None = None) -> Cost:
    """Runs a command that must succeed. GNU time reads the peak: a fork of Python would start at Python's."""
    peak = output.with_suffix(".peak")
    with output.open("wb") as out:
        started = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M %U %S", "-o", str(peak), *command],
            stdin=subprocess.DEVNULL, stdout=out, stderr=subprocess.PIPE, env=env, check=False,
        )  # fmt: skip
        seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode()}\n{output.read_text()[:2000]}")
    kib, user, system = map(float, peak.read_text().split())
    return Cost(seconds, kib / 1024, user + system)


def typical(costs: list[Cost]) -> Cost:
    """The median times, and the most memory."""
    seconds, processor = (statistics.median(it) for it in zip(*((c.seconds, c.processor) for c in costs), strict=True))
    return Cost(seconds, max(cost.mib for cost in costs), processor)


def median(runs: int, once: Callable[[], Cost]) -> Cost:
    return typical([once() for _ in range(runs)])


def alternate(
    ours: Callable[[], Cost], theirs: Callable[[], Cost], rounds: int = 3, turns: int = 3
) -> tuple[Cost, Cost]:
    """In each round, we have so many `turns` and the peer has one. So both meet the same machine."""
    own, peers = [], []
    for _ in range(rounds):
        own += [ours() for _ in range(turns)]
        peers.append(theirs())
    return typical(own), typical(peers)


def empty(*folders: Path) -> None:
    """Leaves each folder with nothing in it, and the disk with nothing to write."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    os.sync()


def outcomes(output: Path, root: Path | None = None) -> object:
    """A call's value; of states, each one's result and whether it changed anything, whatever their `root`."""
    text = output.read_text()
    value = json.loads(text.replace(str(root), "ROOT") if root else text)["local"]
    if not isinstance(value, dict):
        return value
    return {key: (state["result"], bool(state["changes"])) for key, state in value.items()}


class Minion:
    """A masterless minion in a scratch folder, whose states manage `root`."""

    def __init__(self, folder: Path, program: list[str], files: dict[str, str], states: Path | None = None) -> None:
        self.folder, self.program, self.root = folder, program, folder / "root"
        shutil.rmtree(folder, ignore_errors=True)
        config = {
            "id": "web01",
            "root_dir": str(folder / "run"),
            "enable_fqdns_grains": False,
            "file_roots": {"base": [str(states or folder / "states")]},
            "pillar_roots": {"base": [str(folder / "pillar")]},
        }
        usual = {
            "conf/minion": json.dumps(config),
            "pillar/top.sls": "base: {'*': [data]}",
            "pillar/data.sls": json.dumps({"root": str(self.root), "upstreams": ["a", "b", "c"]}),
        }
        for name, text in (usual | files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        self.reset()

    def reset(self) -> None:
        """Empties the managed folder and every cache."""
        empty(self.root, self.folder / "run")

    def command(self, *words: str) -> list[str]:
        flags = ["--local", "-c", str(self.folder / "conf"), "--out=json", "--retcode-passthrough"]
        return [*self.program, *flags, *words]

    def call(self, *words: str) -> Cost:
        return run(self.command(*words), self.folder / "out.json")

    def results(self) -> object:
        """The `outcomes` of the last call."""
        return outcomes(self.folder / "out.json", self.root)


def tree(root: Path, with_bytes: bool) -> dict[str, object]:
    def describe(path: Path) -> object:
        if path.is_symlink():
            return os.readlink(path)
        return (path.stat().st_mode, path.is_file() and path.read_bytes()) if with_bytes else None

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))
