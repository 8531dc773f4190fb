#!/usr/bin/env python3
"""Measures `saltern_drift: repair` beside a daemon without the option: the time from a change to its repair,
and the processor time and memory of watching. SALTERN_BIN names the binary."""

from __future__ import annotations

import argparse
import contextlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "fleet"))

from rig import PATIENCE, Minion, Rig, rig, succeeded, write

STATES = """\
{%% for n in range(%d) %%}
{{ grains.root }}/app{{ n // 10 }}/file{{ n }}:
  file.managed:
    - source: salt://app.conf.jinja
    - template: jinja
    - context: {port: {{ n }}}
    - mode: '0644'
    - makedirs: true
{%% endfor %%}
"""

CHANGES: dict[str, Callable[[Path], object]] = {
    "An edit": lambda path: path.write_text("wrong\n"),
    "A chmod": lambda path: path.chmod(0o600),
    "A removal": Path.unlink,
}

MOST_MS = 200
MOST_MIB = 10


def started(the: Rig, name: str, files: int, **options: str) -> Minion:
    """A masterless daemon, after a highstate."""
    roots = {"file_roots": {"base": [the.folder / "states"]}, "pillar_roots": {"base": [the.folder / "pillar"]}}
    minion = the.minion(name, None, file_client="local", **roots, **options)
    minion.start()
    assert len(succeeded(minion.call("state.apply"))) == files
    return minion


def process(minion: Minion) -> Path:
    assert minion.process
    return Path(f"/proc/{minion.process.pid}")


def memory(minion: Minion) -> float:
    """Its resident size, in MiB."""
    lines = (process(minion) / "smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Rss:")) / 1024


def activity(minion: Minion) -> tuple[float, int]:
    """Its milliseconds on a processor so far, and how often it has woken."""
    spent = int((process(minion) / "schedstat").read_text().split()[0]) / 1e6
    lines = (process(minion) / "status").read_text().splitlines()
    return spent, next(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def repair_time(root: Path, number: int, change: Callable[[Path], object]) -> float:
    """The milliseconds from the change until the file is right."""
    path = root / f"app{number // 10}/file{number}"
    start = time.monotonic()
    change(path)
    while True:
        with contextlib.suppress(FileNotFoundError):
            if path.read_text() == f"listen {number};\n" and path.stat().st_mode & 0o777 == 0o644:
                return (time.monotonic() - start) * 1000
        assert time.monotonic() - start < PATIENCE, f"{path} was not repaired"
        time.sleep(0.001)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=21, help="how often to make each change")
    parser.add_argument("--idle", type=int, default=20, help="the seconds for which nothing is changed")
    options = parser.parse_args()
    misses = []
    with rig() as the:
        write(the.folder / "states/top.sls", {"base": {"*": ["main"]}})
        write(the.folder / "states/main.sls", STATES % options.files)
        write(the.folder / "states/app.conf.jinja", "listen {{ port }};\n")
        plain = started(the, "plain", options.files)
        watching = started(the, "watching", options.files, saltern_drift="repair")
        watching.says(f"Watching {options.files} paths")
        os.sync()

        # No file is changed twice, or the daemon would back off from it.
        numbers = iter(range(0, options.files, options.files // (options.rounds * len(CHANGES))))
        print("| Change | Median repair | Slowest |\n| --- | --- | --- |")
        for name, change in CHANGES.items():
            times = []
            for _ in range(options.rounds):
                repairs = watching.output().count("was repaired")
                times.append(repair_time(watching.root, next(numbers), change))
                watching.says("was repaired", repairs + 1)
                time.sleep(0.2)
            print(f"| {name} | {statistics.median(times):.0f} ms | {max(times):.0f} ms |", flush=True)
            misses += [f"{name} took more than {MOST_MS} ms"] * (statistics.median(times) > MOST_MS)

        daemons = {"Without the option": plain, "Watching": watching}
        before = {name: activity(minion) for name, minion in daemons.items()}
        time.sleep(options.idle)
        print(f"\n| Daemon | Processor time in {options.idle} idle s | Times woken | Resident |")
        print("| --- | --- | --- | --- |")
        for name, minion in daemons.items():
            spent, woken = (now - then for now, then in zip(activity(minion), before[name], strict=True))
            print(f"| {name} | {spent:.1f} ms | {woken} | {memory(minion):.1f} MiB |")
        misses += [f"Watching took {MOST_MIB} MiB or more"] * (memory(watching) - memory(plain) >= MOST_MIB)
    sys.exit(". ".join(misses) or 0)


if __name__ == "__main__":
    main()
