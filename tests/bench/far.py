"""The speed benchmark's rows of a minion whose states are a real master's, near or far."""

import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "fleet"))

from measure import Cost, alternate, empty, outcomes, row, run, table, tree
from rig import Master, Relay, Rig, is_listening, wait_for, write

# Each file is a template of its own.
TEMPLATES = {f"conf/{n}.j2": f"number {n} of {{{{ grains.kernel }}}} {{{{ pillar.site }}}}\n" for n in range(100)}
HIGHSTATE = """\
{% for n in range(100) %}
{{ grains.root }}/{{ n }}.conf:
  file.managed:
    - source: salt://conf/{{ n }}.j2
    - template: jinja
{% endfor %}
"""

FOLDER = {f"tree/d{n // 50}/f{n}": f"{n}\n" for n in range(2000)}
RECURSE = "{{ grains.root }}/tree: {file.recurse: [source: 'salt://tree']}"


@dataclass(frozen=True)
class Work:
    """A row. Salt gets `rounds` turns, and Saltern three in each."""

    name: str
    words: list[str]
    milliseconds: int
    is_first: bool
    aim: int
    rounds: int = 3


WORKS = [
    Work("100 templates from a master", ["state.apply"], 0, False, 20),
    Work("100 templates from a master 30 ms away", ["state.apply"], 30, False, 20),
    # Salt takes minutes.
    Work("2,000 files from a master 30 ms away", ["state.apply", "folder"], 30, True, 10, rounds=1),
]


class Side:
    """A minion of `master`, through `port`."""

    def __init__(self, the: Rig, master: Master, port: int, program: list[str], work: Work) -> None:
        self.minion = the.minion(f"web{len(the.daemons)}", master, master_port=port, log_level="warning")
        self.command = [*program, "-c", str(self.minion.conf), "--out=json", "--retcode-passthrough"]
        self.work, self.output = work, self.minion.folder / "out.json"
        # The first makes the key, and the second leaves nothing to change.
        run([*self.command, "test.ping"], self.output)
        if not work.is_first:
            self.once()

    def once(self) -> Cost:
        if self.work.is_first:
            empty(self.minion.root, self.minion.folder / "var/cache")
        return run([*self.command, *self.work.words], self.output)

    def done(self) -> object:
        return outcomes(self.output, self.minion.root), tree(self.minion.root, True)


def from_a_master(saltern: list[str], salt: list[str], only: str, scratch: Path) -> None:
    works = [work for work in WORKS if only in work.name]
    if not works:
        return
    the = Rig(scratch / "fleet")
    # Salt's own defaults, which the tests' rig changes.
    master = the.master(worker_threads=5, fileserver_list_cache_time=20)
    states = {"top.sls": "base: {'*': [main]}", "main.sls": HIGHSTATE, "folder.sls": RECURSE}
    for name, text in (states | TEMPLATES | FOLDER).items():
        write(master.states / name, text)
    write(master.folder / "pillar/data.sls", {"site": "Halle"})
    master.start()
    try:
        wait_for("the master", lambda: is_listening(master.port))
        table("Work", "Run", "Saltern", "Salt", "Ratio", "Aim")
        for work in works:
            port = Relay(master.port, work.milliseconds / 2000).port if work.milliseconds else master.port
            sides = [Side(the, master, port, program, work) for program in (saltern, salt)]
            ours, theirs = alternate(sides[0].once, sides[1].once, work.rounds)
            if sides[0].done() != sides[1].done():
                sys.exit(f"{work.name}: Saltern and Salt did different work")
            stage = "first" if work.is_first else "no-op"
            row(work.name, stage, ours, theirs, f"{theirs.seconds / ours.seconds:.0f}x", f"{work.aim}x")
    finally:
        master.stop()
