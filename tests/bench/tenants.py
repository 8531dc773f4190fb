#!/usr/bin/env python3
"""Runs 100 tenants through `saltern serve`, with and without one that spins and allocates.

Each tenant is a user of its own, and sends its jobs with `saltern call`. It needs root, and works in
a scratch folder. It fails if a job is lost, if memory passes its bound, or if the spinner more than
doubles the others' median latency.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

MIB = 1 << 20
TENANTS = 100
FIRST_UID = 61000
LIMITS = {"memory": "32MiB", "time": "3s", "jobs": 2}
# The tenant's limit, the runtime's allowance on top of it, and the binary's own pages.
WORKER_BOUND = (32 + 64 + 64) * MIB
DAEMON_BOUND = 64 * MIB

SPINNER = TENANTS - 1
SPINNER_CLIENTS = 8
STATES = {
    "site": "{% for name in 'abc' %}\nFOLDER/{{ name }}:\n"
    "  file.managed: [contents: 'job {{ pillar.number }}']\n{% endfor %}\n",
    "spin": "{% for _ in range(100000) %}{% for _ in range(100000) %}{% endfor %}{% endfor %}",
    "grow": "{% set all = [] %}{% for _ in range(1000) %}{% do all.append('x' * 16000000) %}{% endfor %}",
}


class Host:
    """A scratch minion with its tenants."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder = folder
        self.binary = shutil.copy(binary, folder / "saltern")
        self.socket = folder / "serve.sock"
        self.numbers = itertools.count()
        self.done = 0
        self.lost: list[str] = []
        folder.chmod(0o755)
        (folder / "conf/policy.d").mkdir(parents=True)
        (folder / "conf/minion").write_text(json.dumps({"id": "bench", "root_dir": str(folder / "run")}))
        policy = {"tenants": {f"t{index}": self.tenant(index) for index in range(TENANTS)}}
        (folder / "conf/policy.d/tenants.yaml").write_text(json.dumps(policy))

    def tenant(self, index: int) -> dict[str, object]:
        states, site = (self.folder / f"t{index}" / name for name in ("states", "site"))
        states.mkdir(parents=True)
        site.mkdir()
        for name, text in STATES.items():
            (states / f"{name}.sls").write_text(text.replace("FOLDER", str(site)))
        return {
            "user": FIRST_UID + index,
            "file_roots": [str(states)],
            "functions": ["file.*"],
            "write": [f"{site}/**"],
            "limits": LIMITS if index == SPINNER else {**LIMITS, "time": "120s"},
        }

    def apply(self, index: int, *arguments: str) -> "subprocess.CompletedProcess[str]":
        line = [self.binary, "call", "--socket", self.socket, "--tenant", f"t{index}", "state.apply", *arguments]
        uid = FIRST_UID + index
        return subprocess.run(line, user=uid, group=uid, cwd="/", capture_output=True, text=True, check=False)

    def job(self, index: int) -> float:
        """Changes a tenant's three files, checks them, and gives the milliseconds that it took."""
        number = next(self.numbers)
        started = time.perf_counter()
        answer = self.apply(index, "site", f"pillar={{number: {number}}}")
        latency = (time.perf_counter() - started) * 1000
        written = [path.read_text() for path in (self.folder / f"t{index}/site").iterdir()]
        if answer.returncode or written != [f"job {number}\n"] * 3:
            self.lost.append(answer.stdout + answer.stderr)
        return latency

    def round(self, clients: int) -> list[float]:
        """One job for each tenant but the spinner."""
        self.done += SPINNER
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(self.job, range(SPINNER)))

    @contextmanager
    def spinning(self, endings: Counter[str]) -> Iterator[None]:
        """Keeps the spinner's queue full."""
        stop = threading.Event()

        def flood(sls: str) -> None:
            while not stop.is_set():
                answer = self.apply(SPINNER, sls, "concurrent=True")
                said = answer.stdout + answer.stderr
                limits = (limit for limit in ("memory limit", "time limit", "steps") if limit in said)
                endings[next(limits, said)] += 1

        with ThreadPoolExecutor(SPINNER_CLIENTS) as pool:
            floods = [pool.submit(flood, ["spin", "grow"][index % 2]) for index in range(SPINNER_CLIENTS)]
            try:
                yield
            finally:
                stop.set()
        for future in floods:
            future.result()


def peak(pid: int | str) -> int:
    """The most memory that a process has had resident, or 0 if it has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saltern", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="of each kind, taken in turn")
    parser.add_argument("--clients", type=int, default=os.cpu_count(), help="jobs at once, besides the spinner's")
    options = parser.parse_args()
    if os.geteuid():
        parser.error("it needs root, to be each tenant's user")

    calm: list[float] = []
    loaded: list[float] = []
    endings: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="saltern-bench-") as folder:
        host = Host(options.saltern, Path(folder))
        line = [host.binary, "serve", "-c", host.folder / "conf", "--socket", host.socket, "-l", "error"]
        daemon = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
        try:
            assert daemon.stderr is not None
            if "Listening" not in (said := daemon.stderr.readline()):
                sys.exit(said)
            host.round(options.clients)
            for _ in range(options.rounds):
                calm += host.round(options.clients)
                with host.spinning(endings):
                    loaded += host.round(options.clients)
            with host.spinning(endings):
                burst = host.round(SPINNER)
            daemon_peak = peak(daemon.pid)
        finally:
            daemon.terminate()
        # This covers the workers too, since the daemon has waited for each.
        largest = os.wait4(daemon.pid, 0)[2].ru_maxrss * 1024

    ratio = statistics.median(loaded) / statistics.median(calm)
    for name, latencies in ("without the spinner", calm), ("with it", loaded), ("with it, all at once", burst):
        print(f"{name:22} median {statistics.median(latencies):7.1f} ms   slowest {max(latencies):7.1f} ms")
    print(f"ratio of the medians   {ratio:.2f}, with {options.clients} jobs at once")
    print(f"jobs lost              {len(host.lost)} of {host.done}", *host.lost[:1])
    print(f"peak memory            daemon {daemon_peak / MIB:.0f} MiB, largest process {largest / MIB:.0f} MiB")
    print(f"the spinner stopped at {dict(endings)}")
    is_bounded = daemon_peak <= DAEMON_BOUND and largest <= WORKER_BOUND
    return int(bool(host.lost) or ratio > 2 or not is_bounded or not endings["memory limit"])


if __name__ == "__main__":
    sys.exit(main())
