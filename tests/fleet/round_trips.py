"""Scenarios that count what a job asks of its master, and how often it waits for that."""

from __future__ import annotations

import contextlib
import select
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from rig import LOOPBACK, Master, Minion, Rig, holds, same, succeeded, wait_for, write

TEMPLATES = 20
FILES = 150
WIDEST_WINDOW = 64

# What starts each message. The rest is sealed, or is a key.
REQUEST = b"\xa7version\x03"

# How long both sides must be silent for the minion to count as waiting.
QUIET = 0.15


@dataclass
class Count:
    """What has passed a `Lock`."""

    connections: int = 0
    # The number of requests in each round trip.
    rounds: list[int] = field(default_factory=list)


class Lock:
    """Stands before a master's port, and holds its replies back until both sides are silent.

    So what the minion sends without waiting for an answer passes in one round.
    """

    def __init__(self, master: Master) -> None:
        self.server = socket.create_server((LOOPBACK, 0))
        self.port = self.server.getsockname()[1]
        self.count = Count()
        threading.Thread(target=self.serve, args=[master.port], daemon=True).start()

    def serve(self, port: int) -> None:
        while True:
            minion = self.server.accept()[0]
            self.count.connections += 1
            with contextlib.suppress(OSError), minion, socket.create_connection((LOOPBACK, port)) as master:
                self.carry(minion, master)

    def carry(self, minion: socket.socket, master: socket.socket) -> None:
        sent, held = b"", b""
        while True:
            ready = select.select([minion, master], [], [], QUIET if held else None)[0]
            if not ready:
                if requests := sent.count(REQUEST):
                    self.count.rounds.append(requests)
                minion.sendall(held)
                sent, held = b"", b""
            elif not (data := ready[0].recv(1 << 16)):
                return
            elif ready[0] is minion:
                sent += data
                master.sendall(data)
            else:
                held += data

    @contextlib.contextmanager
    def counting(self) -> Iterator[Count]:
        self.count = Count()
        yield self.count


def changed(states: object) -> list[str]:
    return [state["__id__"] for state in succeeded(states) if state["changes"]]


def managed(web: Minion, name: str, source: object, **more: object) -> dict[str, object]:
    arguments = {"name": web.root / name, "source": source} | more
    return {name: {"file.managed": [{key: value} for key, value in arguments.items()]}}


def highstate(master: Master, web: Minion, lock: Lock) -> None:
    """Each template arrives in its own file, and a run that changes nothing asks for each digest once."""
    states: dict[str, object] = {}
    for n in range(TEMPLATES):
        write(master.states / f"t/{n}", f"{{% from 't/map' import word %}}{{{{ word }}}} {n}")
        states |= managed(web, f"t{n}", f"salt://t/{n}", template="jinja")
    write(master.states / "t/map", "{% set word = 'old' %}")
    write(master.states / "t/init.sls", states)
    write(master.states / "top.sls", {"base": {"*": ["t"]}})
    with lock.counting() as count:
        same(len(changed(web.call("state.apply"))), TEMPLATES)
    same([(web.root / f"t{n}").read_text() for n in range(TEMPLATES)], [f"old {n}" for n in range(TEMPLATES)])
    assert len(count.rounds) < TEMPLATES, count

    with lock.counting() as count:
        same(changed(web.call("state.apply")), [])
    # The sign-in; pillar, options, tops and the list of modules; top.sls, t.sls, t/init.sls and t/map; the return.
    same((count.connections, sum(count.rounds)), (1, 1 + 4 + 4 + TEMPLATES + 1))
    # Those are three round trips. A busy machine may pause within one.
    assert len(count.rounds) <= 6, count

    write(master.states / "t/map", "{% set word = 'new' %}")
    same(len(changed(web.call("state.apply"))), TEMPLATES)
    same((web.root / "t7").read_text(), "new 7")


def recurse(master: Master, web: Minion, lock: Lock) -> None:
    """Many files and one of several parts, with a bound on what is in flight."""
    files = {f"d{n % 7}/{n}": f"{n}\n" for n in range(FILES)} | {"large": "0123456" * 500_000}
    for name, text in files.items():
        write(master.states / "tree" / name, text)
    write(master.states / "copy.sls", {f"{web.root}/tree": {"file.recurse": [{"source": "salt://tree"}]}})
    with lock.counting() as count:
        succeeded(web.call("state.apply", "copy"))
    same({name: (web.root / "tree" / name).read_text() for name in files}, files)
    # A digest and a part of each file, three more parts, three lists, and what every such job asks.
    same(sum(count.rounds), 2 * len(files) + 3 + 3 + 7)
    assert len(count.rounds) < FILES / 3, count
    assert max(count.rounds) <= WIDEST_WINDOW, count


def own_changes(master: Master, web: Minion) -> None:
    """What a run does to its master's files shows in its later states, though those were asked about before."""
    (master.states / "alias").symlink_to("behind")
    for word in "one", "two":
        states: dict[str, object] = {}
        for name, source in ("written", "written"), ("behind", "alias"):
            write(master.states / name, "stale")
            states[f"make {name}"] = {"file.managed": [{"name": master.states / name}, {"contents": word}]}
            states |= managed(web, source, f"salt://{source}")
        write(master.states / "run", "stale")
        states["make run"] = {"cmd.run": [{"name": f"echo {word} > {master.states}/run"}]}
        write(master.states / "own.sls", states | managed(web, "run", "salt://run"))
        succeeded(web.call("state.apply", "own"))
        same([(web.root / name).read_text() for name in ("written", "alias", "run")], [f"{word}\n"] * 3)


def others_changes(master: Master, web: Minion) -> None:
    """A file that changes on the master between the question and the download is asked about again."""
    write(master.states / "moving", "early")
    # A condition is not expected to change anything, so it stands for someone else.
    change = f"sleep 0.5; echo late > {master.states}/moving"
    write(master.states / "moves.sls", managed(web, "moving", "salt://moving", onlyif=change))
    succeeded(web.call("state.apply", "moves"))
    same((web.root / "moving").read_text(), "late\n")


def wrong_guesses(master: Master, web: Minion) -> None:
    """A file that the run turns out not to need leaves no trace, and may be gone."""
    for name in "needed", "skipped", "gone":
        write(master.states / name, name)
    write(master.states / "guess.sls", managed(web, "gone", "salt://gone"))
    succeeded(web.call("state.apply", "guess"))
    (master.states / "gone").unlink()
    states = managed(web, "needed", "salt://needed") | managed(web, "skipped", "salt://skipped", onlyif="false")
    write(master.states / "guess.sls", states)
    same(changed(web.call("state.apply", "guess")), ["needed"])
    same(web.call("cp.is_cached", "salt://skipped"), "")

    write(master.states / "guess.sls", managed(web, "needed", "salt://gone"))
    holds(web.call("state.apply", "guess"), "salt://gone not found")
    lists = list(web.folder.rglob("foresight/*"))
    assert lists
    for stored in lists:
        stored.write_bytes(b"\xc1")
    same(changed(web.call("state.apply")), [])


def lapsed_session(master: Master, web: Minion) -> None:
    """The master refuses all that a daemon's job has in flight."""
    web.options["master_port"] = master.port
    write(web.conf / "minion", web.options)
    web.start()
    web.is_up()
    (master.folder / "var/cache/salt/master/sessions" / web.id).unlink()
    same(changed(master.salt(web.id, "state.apply")[web.id]), [])


def counted(the: Rig, release: str, transport: str) -> tuple[Master, Minion]:
    master = the.master(f"{release}-{transport}", release, transport=transport)
    master.start()
    lock = Lock(master)
    web = the.minion(f"web-{release}-{transport}", master, master_port=lock.port)
    wait_for("the master", lambda: web.call("test.ping") is True)
    highstate(master, web, lock)
    recurse(master, web, lock)
    return master, web


def round_trips(the: Rig) -> None:
    master, web = counted(the, "salt3008", "zeromq")
    own_changes(master, web)
    others_changes(master, web)
    wrong_guesses(master, web)
    lapsed_session(master, web)
    master.stop()
    counted(the, "salt3008", "tcp")


def round_trips3006(the: Rig) -> None:
    for transport in "zeromq", "tcp":
        counted(the, "salt3006", transport)[0].stop()
