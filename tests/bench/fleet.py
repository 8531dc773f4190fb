"""Measures the daemon against a real master on loopback: its memory, idle and after many jobs, and
whether a fleet of them all answer."""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "fleet"))

from rig import Master, Minion, Rig, rig, same

# Runs in Salt's Python. One process for each ping would spend hours starting `salt`.
PINGS = """
import sys, salt.client
config, minion, count = sys.argv[1:]
client = salt.client.LocalClient(config)
for _ in range(int(count)):
    assert client.run_job(minion, "test.ping", listen=False, timeout=60)
"""

BATCH = 250


def memory(minion: Minion) -> str:
    assert minion.process
    lines = Path(f"/proc/{minion.process.pid}/smaps_rollup").read_text().splitlines()[1:]
    sizes = {name: int(size) / 1024 for name, size, _ in map(str.split, lines)}
    return f"PSS {sizes['Pss:']:.1f} MiB, RSS {sizes['Rss:']:.1f} MiB, anonymous {sizes['Anonymous:']:.2f} MiB"


def many_jobs(the: Rig, master: Master, count: int) -> None:
    minion = the.minion("alone", master, process_count_max=4)
    minion.start()
    minion.is_up()
    same(master.salt(minion.id, "test.ping"), {minion.id: True})
    print(f"idle: {memory(minion)}", flush=True)
    started = time.monotonic()
    for done in range(BATCH, count + 1, BATCH):
        command: list[str | Path] = [master.programs / "python", "-c", PINGS, master.conf / "master"]
        subprocess.run([*command, minion.id, str(BATCH)], check=True)
        minion.says("test.ping", done + 1)
        if done % 1000 == 0:
            print(f"after {done} jobs, {time.monotonic() - started:.0f} s: {memory(minion)}", flush=True)
    same(master.salt(minion.id, "test.ping"), {minion.id: True})
    results = sum(1 for _ in master.folder.glob(f"var/cache/salt/master/jobs/*/*/{minion.id}/return.p"))
    print(f"idle again, with {results} results at the master: {memory(minion)}", flush=True)
    minion.stop()


def many_minions(the: Rig, master: Master, count: int) -> None:
    minions = [the.minion(f"many{number}", master) for number in range(count)]
    started = time.monotonic()
    for minion in minions:
        minion.start()
    for minion in minions:
        minion.is_up()
    print(f"{count} minions made keys and joined in {time.monotonic() - started:.0f} s", flush=True)
    started = time.monotonic()
    same(master.salt("many*", "test.ping"), {minion.id: True for minion in minions})
    print(f"all answered one `salt` in {time.monotonic() - started:.1f} s. One of them: {memory(minions[0])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000, help=f"rounded down to a multiple of {BATCH}")
    parser.add_argument("--minions", type=int, default=200)
    options = parser.parse_args()
    with rig() as the:
        master = the.master()
        master.start()
        if options.jobs:
            many_jobs(the, master, options.jobs)
        if options.minions:
            many_minions(the, master, options.minions)


if __name__ == "__main__":
    main()
