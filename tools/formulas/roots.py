"""Throwaway Debian roots in which a public formula can be applied."""

import csv
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
HELPERS = PROJECT / "tools/formulas"
TOOLS = Path(
    subprocess.check_output(
        [PROJECT / "tools/ensure-test-tools", "path"], text=True
    ).strip()
)
BASE = TOOLS / "debian/base"
SALTERN = "/opt/saltern/bin/saltern"
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
}
TABLES = tomllib.loads((PROJECT / "tests/formulas.toml").read_text())

Mounts = dict[Path, Path | str]


class Failure(Exception):
    """A formula that could not be compared, and why."""


@dataclass
class Formula:
    """A row of formulas.tsv, and its table in formulas.toml."""

    row: dict[str, str]
    checkout: Path
    setup: str = ""
    check: str = ""
    varies: list[str] = field(default_factory=list)
    masks: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    differences: dict[str, str] = field(default_factory=dict)


@dataclass
class Root:
    """A running throwaway root."""

    pid: str
    upper: Path

    def command(self, *command: str) -> list[str]:
        """What runs `command` in it."""
        return ["nsenter", "--target", self.pid, "--all", "--root", "--wd", *command]

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(*command),
            check=False,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )

    def sh(self, script: str, *arguments: str) -> None:
        done = self.run("sh", "-ec", script, "sh", *arguments)
        if done.returncode:
            raise Failure(f"a script failed: {(done.stdout + done.stderr)[-2000:]}")

    def call(self, program: list[str], *arguments: str) -> Any:
        done = self.run(*program, "--local", "--out=json", *arguments)
        try:
            return json.loads(done.stdout)["local"]
        except ValueError as error:
            raise Failure(
                f"{program}: {(done.stdout + done.stderr)[-2000:]}"
            ) from error


@contextmanager
def background(*command: str | Path) -> Iterator[str]:
    """Run a program that prints a line when it is ready, and ends with its input."""
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout
        if not (line := child.stdout.readline().strip()):
            raise Failure(f"{command[0]} did not start")
        yield line


@contextmanager
def start(scratch: str, layer: Path | None, mounts: Mounts) -> Iterator[Root]:
    """The bare base with this machine's network, or `layer` booted without it."""
    if layer:
        script, layers, flags = "systemd.sh", f"{layer}:{BASE}", "--mount"
    else:
        script, layers = "debian.sh", str(BASE)
        flags = "--mount --pid --uts --ipc --kill-child"
    binds = [word for bind in mounts.items() for word in (*bind, "ro")]
    path = PROJECT / "tests/e2e/support" / script
    with background(
        "unshare", *flags.split(), "sh", path, scratch, layers, *binds
    ) as pid:
        yield Root(pid, Path(scratch, "upper"))


def wanted(low: list[dict[str, Any]]) -> tuple[set[str], set[str]]:
    """The packages that a low state installs, and the hosts of its repositories."""
    packages: set[str] = set()
    hosts: set[str] = set()
    for state in low:
        if state["state"] == "pkg" and state["fun"] in ("installed", "latest"):
            for item in state.get("pkgs") or [state["name"]]:
                packages.update(item if isinstance(item, dict) else [item])
        elif state["state"] == "pkgrepo":
            urls = f"{state['name']} {state.get('key_url')}"
            hosts.update(re.findall(r"https?://([\w.-]+)", urls))
    return packages, hosts


def prepare(formula: Formula, mounts: Mounts, layer: Path) -> None:
    """Make the layer that both sides start from: the minion's files, and the mirror."""
    config = {
        "id": "web01",
        "enable_fqdns_grains": False,
        "file_roots": {"base": ["/srv/formula", "/srv/salt"]},
    }
    pillars = {
        f"p{n}": (formula.checkout / path).read_text()
        for n, path in enumerate(formula.row["pillar"].split(","))
    }
    files = {f"/srv/pillar/{name}.sls": text for name, text in pillars.items()}
    files["/srv/pillar/top.sls"] = json.dumps({"base": {"*": list(pillars)}})
    files["/etc/salt/minion"] = json.dumps(config)
    with tempfile.TemporaryDirectory(dir=layer.parent) as scratch:
        with start(scratch, None, mounts) as root:
            for path, text in files.items():
                root.sh('mkdir -p "${1%/*}"; printf %s "$2" >"$1"', path, text)
            root.sh(formula.setup)
            offline = ["unshare", "--net", SALTERN, "call"]
            low = root.call(offline, "state.show_low_sls", formula.row["sls"])
            if not all(isinstance(state, dict) for state in low):
                raise Failure(f"it does not compile: {low}")
            words = (" ".join(sorted(names)) for names in wanted(low))
            root.sh((HELPERS / "prepare.sh").read_text(), *words)
            root.sh("rm -rf /var/cache/salt")
        root.upper.rename(layer)


def paste_policy(root: Root, formula: Formula) -> list[str]:
    """Make the policy what `saltern check` prints, and return the files that it names."""
    done = root.run(SALTERN, "check", "--out=json", *formula.row["sls"].split(","))
    if not done.stdout:
        raise Failure(f"saltern check failed: {done.stderr[-2000:]}")
    report = json.loads(done.stdout)
    if report["policy"]:
        script = 'mkdir -p "${1%/*}"; printf %s "$2" >"$1"'
        root.sh(script, "/etc/salt/policy.d/public.yaml", report["policy"])
    return list(report["closed"])


@contextmanager
def boot(mounts: Mounts, layer: Path) -> Iterator[Root]:
    """A root under systemd, with the stand-in for the formula's repositories."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=layer.parent))
        root = stack.enter_context(start(scratch, layer, mounts))
        root.run("systemctl", "is-system-running", "--wait")
        root.sh("echo 'nameserver 127.0.0.1' >/etc/resolv.conf")
        if (layer / "srv/mirror/tls.crt").exists():
            inside = ["nsenter", "--target", root.pid, "--net"]
            server = [sys.executable, str(HELPERS / "serve.py"), f"{layer}/srv/mirror"]
            stack.enter_context(background(*inside, *server))
        yield root


def set_up(name: str, formula: Formula, saltern: Path) -> tuple[list[str], Mounts, Path]:
    """Salt's command, what is mounted in each root, and the layer that each starts from."""
    venv = (TOOLS / f"salt{formula.row['salt']}").resolve()
    python = (venv / "bin/python").resolve().parent.parent
    if python == Path("/usr"):
        formula.setup += "\napt-get install -y --no-install-recommends python3"
    mounts: Mounts = {formula.checkout: "/srv/formula", saltern: SALTERN}
    mounts |= {path: path for path in (venv, python) if path != Path("/usr")}

    inputs = [
        formula.row,
        formula.setup,
        str(venv),
        (BASE / "var/lib/dpkg/status").read_text(),
        (HELPERS / "prepare.sh").read_text(),
    ]
    key = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]
    kept = TOOLS / "debian/formulas" / f"{name}-{key}"
    kept.mkdir(parents=True, exist_ok=True)
    layer = kept / "layer"
    if not layer.exists():
        prepare(formula, mounts, layer)
    return [f"{venv}/bin/salt-call"], mounts, layer


def load(name: str, checkouts: Path) -> Formula:
    """The formula that formulas.toml calls `name`."""
    lines = (PROJECT / "tests/formulas.tsv").read_text().splitlines()
    rows = {
        row["repo"].split("/")[1]: row for row in csv.DictReader(lines, delimiter="\t")
    }
    checkout = checkouts.resolve() / rows[name]["repo"].replace("/", "+")
    return Formula(rows[name], checkout, **TABLES[name])
