"""Masters and minions in a scratch folder, all on 127.0.0.1."""

from __future__ import annotations

import contextlib
import getpass
import json
import math
import os
import queue
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
TOOLS = Path(os.environ.get("SALTERN_TEST_TOOLS", Path.home() / ".cache/saltern-test-tools"))
SALTERN = os.environ.get("SALTERN_BIN", str(Path(__file__).parents[2] / "target/debug/saltern"))

# Only reached when something is wrong, so it can suit the busiest machine.
PATIENCE = int(os.environ.get("SALTERN_TEST_PATIENCE", "180"))


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


def write(path: Path, contents: object) -> None:
    """Writes text as it is, and anything else as JSON, which is YAML too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(contents if isinstance(contents, str) else json.dumps(contents, default=str))


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"expected {expected!r}, got {actual!r}"


def holds(text: object, part: str) -> None:
    assert part in str(text), f"expected {part!r} in {text!r}"


def succeeded(states: Any) -> list[dict[str, Any]]:
    assert isinstance(states, dict), states
    assert states, "no state ran"
    assert all(state["result"] for state in states.values()), states
    return list(states.values())


class Daemon:
    """A program with a folder of its own, which is its root_dir."""

    def __init__(self, folder: Path, command: list[str | Path]) -> None:
        self.folder = folder
        self.conf = folder / "conf"
        self.command = [*command, "-c", self.conf]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, **variables: str) -> None:
        with (self.folder / "output").open("ab") as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | variables,
                start_new_session=True,
            )

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, how)
            self.process.wait(PATIENCE)
            self.process = None

    def exit_code(self) -> int:
        assert self.process
        process, self.process = self.process, None
        return process.wait(PATIENCE)

    def output(self) -> str:
        path = self.folder / "output"
        return path.read_text(errors="replace") if path.exists() else ""

    def says(self, text: str, times: int = 1) -> None:
        wait_for(f"{self.folder.name} to say {text!r}", lambda: self.output().count(text) >= times)


class Master(Daemon):
    """An unmodified salt-master. Its states are in `states/`, and its pillar in `pillar/`."""

    def __init__(self, folder: Path, release: str, options: dict[str, Any]) -> None:
        self.programs = TOOLS / release / "bin"
        super().__init__(folder, [self.programs / "salt-master"])
        self.port = free_port()
        self.states = folder / "states"
        self.pki = folder / "etc/salt/pki/master"
        self.options: dict[str, Any] = {
            "root_dir": folder,
            "user": getpass.getuser(),
            "interface": LOOPBACK,
            "ret_port": self.port,
            "publish_port": free_port(),
            "worker_threads": 3,
            "auto_accept": True,
            "enable_fqdns_grains": False,
            "fileserver_list_cache_time": 0,
            "timeout": 60,
            "file_roots": {"base": [self.states]},
            "pillar_roots": {"base": [folder / "pillar"]},
        } | options
        write(self.conf / "master", self.options)

    def run(self, program: str, *arguments: str | Path) -> Any:
        """What a program such as salt or salt-key prints, as JSON if it is that."""
        command = [self.programs / program, "-c", self.conf, "--out=json", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE * 2)
        try:
            # salt prints a map for each minion.
            parts = json.loads("[" + done.stdout.replace("\n}\n{", "\n},{") + "]")
            return {key: value for part in parts for key, value in part.items()}
        except ValueError:
            return done.stdout + done.stderr

    def salt(self, *arguments: str | Path) -> Any:
        """Each minion's value."""
        return self.run("salt", *arguments)

    def begin(self, *arguments: str) -> str:
        """Publishes a job, and gives its id."""
        return str(self.run("salt", "--async", *arguments)).split("job ID: ")[1].split()[0]

    def has_result(self, jid: str, minion: str) -> bool:
        jobs = self.folder / "var/cache/salt/master/jobs"
        return any(
            path.read_text() == jid and (path.parent / minion / "return.p").exists() for path in jobs.glob("*/*/jid")
        )


class Minion(Daemon):
    """Saltern's daemon, or Salt's. Its states manage `root/`, which is in the grain `root`."""

    def __init__(self, folder: Path, master: Master | None, options: dict[str, Any]) -> None:
        super().__init__(folder, [SALTERN, "minion"])
        self.id = folder.name
        self.root = folder / "root"
        self.root.mkdir(parents=True)
        self.pki = folder / "etc/salt/pki/minion"
        self.options: dict[str, Any] = {
            "id": self.id,
            "root_dir": folder,
            "user": getpass.getuser(),
            "master": LOOPBACK,
            "master_port": master.port if master else free_port(),
            "transport": master.options.get("transport", "zeromq") if master else "zeromq",
            "enable_fqdns_grains": False,
            "acceptance_wait_time": 1,
            "auth_timeout": 30,
            "recon_default": 200,
            "recon_max": 1000,
            "log_level": "info",
        } | options
        self.options["grains"] = {"root": self.root} | options.get("grains", {})
        write(self.conf / "minion", self.options)

    def use_python(self) -> None:
        self.command[:2] = [TOOLS / "salt3008/bin/salt-minion"]

    def use_saltern(self) -> None:
        """Through a link, as a package that replaces Salt would."""
        link = self.folder / "salt-minion"
        link.symlink_to(Path(SALTERN).absolute())
        self.command[0] = link

    def is_up(self, times: int = 1) -> None:
        """The mine is sent once the master has the grains and the start event."""
        self.says("mine.update", times)

    def call(self, *arguments: str) -> Any:
        """The value of `saltern call`, or its complaint."""
        command: list[str | Path] = [SALTERN, "call", "-c", self.conf, "--out=json", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE)
        return json.loads(done.stdout)["local"] if done.stdout else done.stderr

    def journal(self) -> str:
        return "".join(path.read_text() for path in self.folder.rglob("journal/*.jsonl"))

    def policy(self, policy: object) -> None:
        write(self.conf / "policy.d/test.yaml", policy)


class Tap:
    """Stands before a master's publish port, for one minion. It records what passes, and can add to it."""

    def __init__(self, master: Master) -> None:
        self.server = socket.create_server((LOOPBACK, 0))
        self.port = self.server.getsockname()[1]
        self.heard = bytearray()
        threading.Thread(target=self.relay, args=[master.options["publish_port"]], daemon=True).start()

    def relay(self, port: int) -> None:
        self.minion = self.server.accept()[0]
        master = socket.create_connection((LOOPBACK, port))
        with contextlib.suppress(OSError):
            while True:
                source = select.select([master, self.minion], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is master:
                    self.heard += data
                (self.minion if source is master else master).sendall(data)


class Relay:
    """A slow way to a port. Each byte takes `delay` each way, and `rate` of them pass in a second.

    Nothing passes while `is_open` is cleared.
    """

    def __init__(self, port: int, delay: float, rate: float = math.inf) -> None:
        self.server = socket.create_server((LOOPBACK, 0))
        self.port = self.server.getsockname()[1]
        self.delay, self.rate = delay, rate
        self.connections = 0
        self.is_open = threading.Event()
        self.is_open.set()
        threading.Thread(target=self.serve, args=[port], daemon=True).start()

    def serve(self, port: int) -> None:
        while True:
            ends = self.server.accept()[0], socket.create_connection((LOOPBACK, port))
            self.connections += 1
            # Over a real link, TCP's handshake takes a round trip.
            connected = time.monotonic() + 2 * self.delay
            for source, sink in ends, ends[::-1]:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                line: queue.Queue[tuple[float, bytes]] = queue.Queue()
                threading.Thread(target=self.take, args=[source, line, connected], daemon=True).start()
                threading.Thread(target=self.deliver, args=[line, sink], daemon=True).start()

    def take(self, source: socket.socket, line: queue.Queue[tuple[float, bytes]], connected: float) -> None:
        """Puts each piece on the line, with the time at which it arrives. An empty one is the end."""
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 15):
                line.put((max(connected, time.monotonic()) + self.delay, data))
        line.put((0, b""))

    def deliver(self, line: queue.Queue[tuple[float, bytes]], sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(line.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()) + len(data) / self.rate)
                self.is_open.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


class Rig:
    """Makes daemons. None is started yet."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.daemons: list[Daemon] = []

    def master(self, name: str = "master", release: str = "salt3008", **options: Any) -> Master:
        master = Master(self.folder / name, release, options)
        shutil.copytree(Path(__file__).parent / "tree", master.folder, dirs_exist_ok=True)
        self.daemons.append(master)
        return master

    def minion(self, name: str, to: Master | None, **options: Any) -> Minion:
        minion = Minion(self.folder / name, to, options)
        self.daemons.append(minion)
        return minion


@contextlib.contextmanager
def rig() -> Iterator[Rig]:
    """Ends every daemon afterwards, and shows their output if something failed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    made = Rig(Path(tempfile.mkdtemp(prefix="saltern-fleet-")))
    try:
        yield made
    except BaseException:
        for daemon in made.daemons[:10]:
            print(f"--- {daemon.folder.name}\n{daemon.output()[-3000:]}", file=sys.stderr)
        raise
    finally:
        for daemon in reversed(made.daemons):
            daemon.stop()
        if "SALTERN_TEST_KEEP" in os.environ:
            print(f"kept {made.folder}", file=sys.stderr)
        else:
            shutil.rmtree(made.folder, ignore_errors=True)
