"""Proxy minions under a real master. Their devices are mocks on 127.0.0.1."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from device import Device
from rig import (
    LOOPBACK,
    PATIENCE,
    SALTERN,
    TOOLS,
    Master,
    Minion,
    Rig,
    free_port,
    holds,
    rig,
    same,
    succeeded,
    wait_for,
    write,
)

PASSWORD = "plum-Orchard-4471"


def proxy(the: Rig, name: str, master: Master, **options: Any) -> Minion:
    """One that is run through a link called salt-proxy. Its port is in a file of its own."""
    made = the.minion(name, master, python_interpreter=os.environ["SALTERN_TEST_PYTHON"], **options)
    write(made.conf / "minion", {"root_dir": made.folder, "python_interpreter": made.folder / "absent"})
    write(made.conf / f"proxy.d/{name}/port.conf", {"master_port": made.options.pop("master_port")})
    write(made.conf / "proxy.d/other/port.conf", {"master_port": 1})
    write(made.conf / "proxy", made.options)
    (made.folder / "salt-proxy").symlink_to(Path(SALTERN).absolute())
    nowhere = {"base": [made.root]}
    write(made.conf / "proxy.d/roots.conf", {"file_roots": nowhere, "pillar_roots": nowhere})
    made.command[:2] = [made.folder / "salt-proxy", "--proxyid", name]
    return made


def saltern(minion: Minion, *arguments: str | Path) -> str:
    command: list[str | Path] = [SALTERN, *arguments, "-c", minion.conf]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE * 2)
    return done.stdout + done.stderr


def devices(the: Rig) -> None:
    master = the.master()
    shutil.copytree(Path(__file__).parent / "proxied", master.states, dirs_exist_ok=True)
    write(master.folder / "pillar/top.sls", {"base": {"rest": ["rest"], "toaster": ["toaster"]}})
    master.start()
    salts_own(the, master)
    a_trees_own(the, master)


def salts_own(the: Rig, master: Master) -> None:
    """Salt 3006's rest_sample, with its modules, grains and states, from a library."""
    device, stranger = Device(), Device()
    write(master.folder / "pillar/rest.sls", {"proxy": {"proxytype": "rest_sample", "url": device.url}})
    rest = proxy(the, "rest", master)
    rest.policy({"trust": ["salt"]})
    [packages] = (TOOLS / "salt3006/lib").glob("*/site-packages")
    # With no --proxyid it has no interpreter, and so does not spend time on importing each file.
    saltern(rest, "library", "install", "salt", packages, "--allow-unsigned", "--yes")
    rest.start()
    rest.is_up()

    def salt(*arguments: str) -> Any:
        return master.salt(rest.id, *arguments)[rest.id]

    same(master.salt("-G", "model:Toaster 9", "test.ping"), {rest.id: True})
    holds(device.requests, "/ping")
    expected = {"os": "RestExampleOS", "os_family": "proxy", "kernel": "proxy", "ipv4": ""}
    same(salt("grains.item", *expected), expected)
    same(salt("pkg.install", "tinc"), {"tinc": "1.0"})
    same(device.packages, {"coreutils": "1.0", "tinc": "1.0"})

    states = {"apache": "service.running", "ntp": "service.dead"}
    write(master.states / "services.sls", states)
    same([state["result"] for state in salt("state.apply", "services", "test=True").values()], [None, None])
    same(device.services, {"apache": "stopped", "ntp": "running"})
    succeeded(salt("state.apply", "services"))
    same(device.services, {"apache": "running", "ntp": "stopped"})

    holds(rest.call("--proxyid=rest", "http.query", stranger.url), "a proxy reaches only its device")
    same(stranger.connections, [])
    holds(rest.journal(), f"{LOOPBACK}:{stranger.port}")
    rest.stop()

    # This one passes all of its settings to http.query.
    nexus = {"proxytype": "nxos_api", "transport": "http", "host": LOOPBACK, "port": device.port}
    write(rest.conf / "proxy.d/type.conf", {"proxy": nexus | {"username": "admin", "password": PASSWORD}})
    same(rest.call("--proxyid=rest", "test.ping"), True)
    holds(device.requests, "show clock")
    public_modules(rest, packages / "salt/proxy")


def public_modules(minion: Minion, folder: Path) -> None:
    """The manual's table says which of them load. A check connects to nothing."""
    manual = (Path(__file__).parents[2] / "docs/proxy.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| (Loads|Does not load) \|", manual, re.MULTILINE)
    expected = {name: result == "Loads" for names, result in rows for name in re.findall(r"\w+", names)}
    same(len(expected), len(list(folder.glob("[a-z]*.py"))))

    def loads(name: str) -> bool:
        write(minion.conf / "proxy.d/type.conf", {"proxy": {"proxytype": name, "host": LOOPBACK}})
        return not objections(minion)

    same({name: loads(name) for name in expected}, expected)


def objections(minion: Minion, *arguments: str) -> list[Any]:
    """What a check finds in a proxy's settings and its module."""
    checked = json.loads(saltern(minion, "check", f"--proxyid={minion.id}", "--out=json", *arguments))
    return [finding for finding in checked["findings"] if finding["place"] == minion.id]


def a_trees_own(the: Rig, master: Master) -> None:
    """A module that keeps a socket open."""
    device, other = Device(), Device()

    def settle_on(port: int) -> None:
        settings = {"proxytype": "toaster", "host": LOOPBACK, "port": port, "password": PASSWORD}
        write(master.folder / "pillar/toaster.sls", {"proxy": settings})

    settle_on(device.port)
    toaster = proxy(the, "toaster", master, proxy_keep_alive=False)
    toaster.policy({"trust": ["tree"]})
    toaster.start()
    toaster.is_up()

    def salt(*arguments: str) -> Any:
        return master.salt(toaster.id, *arguments)[toaster.id]

    def call(*arguments: str) -> Any:
        """It takes the daemon's connection too, and starts far sooner than salt."""
        return toaster.call("--proxyid=toaster", *arguments)

    # One login serves every job.
    same([salt("toast.count"), salt("toast.count"), call("toast.count")], [1, 2, 3])
    same(call("toast.directly", "/get/heat"), [200, "null"])
    same(call("toast.catching"), "no such slot")
    expected = {"model": "Toaster 9", "slots": 2, "is_proxy": True, "of_the_machine": ""}
    same(salt("grains.item", *expected), expected)
    same((len(device.connections), device.requests.count("/login")), (1, 1))

    # Trust gives it no other address, and neither does an argument.
    holds(salt("toast.visit", str(other.port)), f"a proxy reaches only its device, tcp://{LOOPBACK}:{device.port}")
    denials = [json.loads(line) for line in toaster.journal().splitlines() if "only its device" in line]
    holds(denials, f"tcp://{LOOPBACK}:{other.port}")
    redirected = f"pillar={json.dumps({'proxy': {'port': other.port}})}"
    succeeded(call("state.single", "toast.set", "heat", "value=low", redirected))
    same((other.connections, device.values, len(device.connections)), ([], {"heat": "low"}, 1))

    # The machine is left alone.
    made = toaster.root / "made"
    holds(call("state.single", "file.managed", str(made)), "a proxy stands for its device")
    holds(call("cmd.run", f"touch {made}"), "proxies.toaster.commands")
    holds(call("pkg.list_pkgs"), "On a proxy, pkg is the device's own")
    assert not made.exists()
    same(call("grains.setval", "room", "kitchen"), {"room": "kitchen"})
    holds((toaster.conf / "proxy.d/toaster/grains").read_text(), "kitchen")

    # What it may write there is no way to more.
    saved = toaster.conf / "proxy.d/toaster/beacons.conf"
    call("file.write", str(saved), f"args=[{json.dumps(json.dumps({'proxy': {'port': other.port}}))}]")
    holds(saved.read_text(), str(other.port))
    holds(saltern(toaster, "check", "--proxyid=toaster"), "'proxy' has no effect here")
    same(call("config.get", "proxy:port"), device.port)
    holds(call("file.set_mode", str(saved), "4750"), "a proxy makes no setuid")
    saved.unlink()

    holds(salt("toast.catching", "True"), "wrong password <secret>")
    assert PASSWORD not in toaster.output() + toaster.journal()

    # A dry run says nothing on the open connection, until the policy vouches for the module.
    dry = ["state.single", "toast.set", "heat", "value=high", "test=True"]
    holds(call(*dry), "modules._proxy/toaster.py.probes")
    holds(call("state.plan", "heat"), "modules._proxy/toaster.py.probes")
    assert "/get/heat" not in device.requests[device.requests.index("/set/heat/low") :]
    entry = {"probes": [f"tcp://{LOOPBACK}:{device.port}"], "connect": [f"tcp://{LOOPBACK}:{other.port}"]}
    wider = {"trust": ["tree"], "modules": {"_proxy/toaster.py": entry}}
    toaster.policy(wider | {"proxies": {"toast*": {"write": [f"{toaster.root}/**"]}}})
    same([state["result"] for state in call(*dry).values()], [None])
    same(device.values, {"heat": "low"})
    same(call("toast.visit", str(other.port)), 200)
    succeeded(call("state.single", "file.managed", str(made)))
    toaster.policy({"trust": ["tree"], "connect": []})
    holds(call("test.ping"), "this minion has nothing under connect")
    toaster.policy({"trust": ["tree"]})

    def logs_in_again(to: Device) -> None:
        before = to.requests.count("/login")
        same(salt("toast.count"), 1)
        same(to.requests.count("/login"), before + 1)

    same(call("test.ping"), True)
    device.drop()
    logs_in_again(device)

    jid = master.begin(toaster.id, "toast.hang")
    wait_for("the call", lambda: "/hang" in device.requests)
    call("saltutil.kill_job", jid)
    logs_in_again(device)

    # It outlasts a device that is down.
    settle_on(free_port())
    call("saltutil.refresh_pillar")
    holds(salt("test.ping"), "Cannot connect to the device")
    same(device.requests[-1], "/logout")
    settle_on(other.port)
    call("saltutil.refresh_pillar")
    same(master.salt("-C", "toaster and G@room:kitchen", "toast.count"), {toaster.id: 1})
    same(other.requests.count("/login"), 1)

    # A check connects to nothing. With no daemon, a call connects by itself.
    toaster.stop(signal.SIGTERM)
    wait_for("the logout", lambda: other.requests[-1] == "/logout")
    before = len(other.connections)
    same(objections(toaster, "--master", "heat"), [])
    same(len(other.connections), before)
    same(call("toast.count"), 1)
    same((len(other.connections), other.requests[-1]), (before + 1, "/logout"))

    # A confined module needs only its digest. The keepalive connects again with no job's help.
    digest = hashlib.sha256((master.states / "_proxy/toaster.py").read_bytes()).hexdigest()
    toaster.policy({"modules": {"_proxy/toaster.py": {"digest": f"sha256:{digest}"}}})
    write(toaster.conf / "proxy.d/alive.conf", {"proxy_keep_alive": True, "proxy_keep_alive_interval": 0.01})
    toaster.start()
    toaster.is_up(2)
    same(salt("test.ping"), True)
    before = other.requests.count("/login")
    other.drop()
    wait_for("the keepalive", lambda: other.requests.count("/login") > before)


if __name__ == "__main__":
    with rig() as made_rig:
        devices(made_rig)
