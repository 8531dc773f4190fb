"""What the daemon does by itself: the schedule, beacons, repairs, and its own event bus."""

from __future__ import annotations

import json
import shutil
import stat
import subprocess
import time
from pathlib import Path
from typing import Any

from rig import (
    PATIENCE,
    SALTERN,
    Daemon,
    Master,
    Minion,
    Rig,
    holds,
    same,
    succeeded,
    wait_for,
    write,
)

# Each function that needs a daemon, with its arguments. Salt and Saltern must answer alike.
CALLS: list[tuple[str, list[Any], dict[str, Any]]] = [
    ("schedule.add", ["new"], {"function": "test.echo", "job_args": ["a"], "when": "2099-01-02 5pm", "splay": 0}),
    ("schedule.add", ["new"], {"function": "test.ping"}),
    ("schedule.add", ["bad"], {"function": "test.ping", "when": "teatime"}),
    ("schedule.modify", ["new"], {"once": "2099-01-02T03:04:05", "test": True}),
    ("schedule.skip_job", ["new", "2099-01-02T17:00:00"], {}),
    ("schedule.postpone_job", ["new", "2099-01-03T17:00:00", "soon"], {}),
    ("schedule.disable_job", ["new"], {}),
    ("schedule.run_job", ["new"], {}),
    ("schedule.enable_job", ["new"], {}),
    ("schedule.is_enabled", ["new"], {}),
    ("schedule.disable", [], {}),
    ("schedule.is_enabled", [], {}),
    ("schedule.enable", [], {}),
    ("schedule.delete", ["new"], {}),
    ("schedule.delete", ["new"], {}),
    ("schedule.save", [], {}),
    ("beacons.add", ["memusage", [{"percent": "101%"}]], {}),
    ("beacons.add", ["memusage", []], {}),
    ("beacons.add", ["none", [{"a": 1}]], {}),
    ("beacons.add", ["ps", [{"interval": 1}]], {}),
    ("beacons.modify", ["memusage", [{"percent": "102%"}, {"interval": 9}]], {}),
    ("beacons.disable_beacon", ["memusage"], {}),
    ("beacons.list", [], {}),
    ("beacons.enable_beacon", ["memusage"], {}),
    ("beacons.disable", [], {}),
    ("beacons.enable", [], {}),
    ("beacons.delete", ["memusage"], {}),
    ("beacons.reset", [], {}),
    ("event.fire", [{"a": 1}, "shop/open"], {}),
    ("saltutil.refresh_beacons", [], {}),
]

STATES = """
job: {schedule.present: [function: test.ping, once: '2099-01-02T03:04:05']}
job again: {schedule.present: [name: job, function: test.ping, once: '2099-01-02T03:04:05']}
job off: {schedule.disabled: [name: job]}
job on: {schedule.enabled: [name: job]}
job gone: {schedule.absent: [name: job]}
memusage: {beacon.present: [percent: 101%, save: true]}
memusage again: {beacon.present: [name: memusage, percent: 101%]}
memusage changed: {beacon.present: [name: memusage, percent: 102%]}
memusage off: {beacon.disabled: [name: memusage]}
memusage on: {beacon.enabled: [name: memusage]}
memusage gone: {beacon.absent: [name: memusage, save: true]}
shop/open: {event.send: [data: {a: 1}]}
shop/wait: {event.wait: [data: {a: 2}, watch: [event: shop/open]]}
"""


def answers(master: Master, minion: Minion) -> list[Any]:
    """The values of CALLS, and the results and comments of STATES."""
    calls = [f"salt['{name}'](*{args!r}, **{named!r})" for name, args, named in CALLS]
    write(master.states / "calls.jinja", "{{ [" + ", ".join(calls) + "] | json }}")
    write(master.states / "duties.sls", STATES)
    values = master.salt(minion.id, "slsutil.renderer", "salt://calls.jinja")[minion.id]
    states = succeeded(master.salt(minion.id, "state.apply", "duties")[minion.id])
    assert isinstance(values, list), values
    return values + sorted([state["__id__"], state["comment"]] for state in states)


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def after_python(the: Rig) -> None:
    """Saltern takes the place of a Python minion that has a schedule."""
    reactor = the.folder / "master/beacon.sls"
    master = the.master(reactor=[{"salt/beacon/*/config/*": [str(reactor)]}])
    web = the.minion("web01", master, cache_jobs=True)
    ticks, reactions, watched = (web.root / name for name in ("ticks", "reactions", "watched"))
    said = "echo {{ data.id }} {{ data.change }} {{ data.path }} {{ tag }} >> " + str(reactions)
    write(reactor, {"mark": {"local.cmd.run": [{"tgt": "{{ data.id }}"}, {"arg": [said]}]}})
    web.use_python()
    master.start()
    web.start()
    web.says("Minion is ready to receive requests")
    expected = answers(master, web)
    command = json.dumps([f"word=tick; echo $word >> {ticks}"])
    job = ["function=cmd.shell", f"job_args={command}", "seconds=1", "return_job=False"]
    same(master.salt(web.id, "schedule.add", "tick", *job)[web.id]["result"], True)
    wait_for("Salt's schedule", ticks.exists)
    master.salt(web.id, "schedule.save")
    web.stop()
    holds((web.conf / "minion.d/_schedule.conf").read_text(), "run: true")

    ticks.unlink()
    web.command[:1] = [SALTERN, "minion"]
    web.start()
    wait_for("the saved schedule", lambda: lines(ticks).count("tick") > 1)
    assert "The scheduled job __" not in web.output(), web.output()
    same(master.salt(web.id, "schedule.delete", "tick")[web.id]["result"], True)
    for ours, salts in zip(answers(master, web), expected, strict=True):
        same(ours, salts)

    watched.mkdir()
    options = [{"beacon_module": "inotify"}, {"files": {str(watched): {"mask": ["create"]}}}]
    write(master.folder / "pillar/data.sls", {"beacons": {"config": [*options, {"disable_during_state_run": True}]}})
    master.salt(web.id, "saltutil.refresh_pillar")
    web.says("The beacon config is running")
    succeeded(web.call("state.single", "file.touch", str(watched / "managed")))

    def has_reacted() -> bool:
        """What changes just after a state run counts as part of it."""
        (watched / "by-hand").unlink(missing_ok=True)
        (watched / "by-hand").touch()
        time.sleep(1)
        return bool(lines(reactions))

    wait_for("the reactor", has_reacted)
    same(set(lines(reactions)), {f"web01 IN_CREATE {watched}/by-hand salt/beacon/web01/config/{watched}"})
    holds(web.call("beacons.delete", "config")["comment"], "configured in pillar")

    jid = master.begin(web.id, "test.echo", "kept")
    wait_for("the result", lambda: master.has_result(jid, web.id))
    same(web.call("saltutil.find_cached_job", jid)["return"], "kept")
    master.begin(web.id, "test.sleep", "1000")
    wait_for("the job", lambda: web.call("saltutil.is_running", "test.sleep"))
    holds(web.call("saltutil.kill_all_jobs"), "Signal 9 sent")

    old = (web.pki / "minion.pub").read_text()
    accepted = master.pki / "minions" / web.id
    master.salt(web.id, "saltutil.regen_keys")
    master.run("salt-key", "-y", "-d", web.id)
    web.call("test.ping")
    wait_for("the daemon's new key", lambda: master.salt("-t", "5", web.id, "test.ping") == {web.id: True})
    assert accepted.read_text().strip() != old.strip()
    web.stop()
    same(web.call("--no-return-event", "saltutil.revoke_auth"), True)
    assert not accepted.exists()


class Listener(Daemon):
    """`state.event`, on a minion's bus."""

    def __init__(self, the: Rig, minion: Minion) -> None:
        super().__init__(the.folder / "listener", [])
        self.command = [SALTERN, "call", "-c", minion.conf, "-l", "info", "state.event"]
        self.folder.mkdir()
        the.daemons.append(self)
        self.start()
        self.says("Listening for events")

    def events(self, prefix: str) -> list[Any]:
        """The data of those whose tags start so."""
        whole = self.output().split("\n")[:-1]
        return [json.loads(line.split("\t")[1]) for line in whole if line.startswith(prefix)]

    def first(self, beacon: str) -> Any:
        prefix = f"salt/beacon/web01/{beacon}"
        wait_for(prefix, lambda: self.events(prefix))
        return self.events(prefix)[0]


def masterless_minion(the: Rig, **options: Any) -> Minion:
    roots = {"file_roots": {"base": [the.folder / "states"]}, "pillar_roots": {"base": [the.folder / "pillar"]}}
    return the.minion("web01", None, file_client="local", **roots, **options)


def keeps_secrets(the: Rig, web: Minion, bus: Listener) -> None:
    """The pillar's password reaches no event, cached job or log."""
    secret = "quince-Garden-1203"
    jobs = {
        "good": {"function": "test.arg", "args": [secret], "metadata": {"key": secret}, "days": 1},
        "bad": {"function": "test.arg", "hours": secret},
    }
    write(the.folder / "pillar/top.sls", {"base": {"*": ["data"]}})
    write(the.folder / "pillar/data.sls", {"db_password": secret, "schedule": jobs})
    web.call("saltutil.refresh_pillar")
    web.says("`hours: <secret>` is not a number")
    cache = web.folder / "var/cache/salt/minion/minion_jobs"
    wait_for("the job", lambda: any(cache.glob("*/return.p")))
    assert not any(secret.encode() in path.read_bytes() for path in cache.glob("*/return.p"))
    for more in [], ["show_secrets=True"]:
        web.call("event.send", "shop/keys", "with_pillar=[db_password]", *more)
    expected = [{"pillar": {"db_password": value}} for value in ("<secret>", secret)]
    wait_for("the events", lambda: bus.events("shop/keys") == expected)


def beacons(the: Rig) -> None:
    """Each built-in beacon, as the minion's own bus shows it."""
    web = masterless_minion(the, loop_interval=0.2, cache_jobs=True)
    web.start()
    wait_for("the bus", lambda: web.call("event.fire", "{}", "early"))
    bus = Listener(the, web)
    same(web.call("event.send", "shop/open", "{door: 1}"), True)
    wait_for("the event", lambda: bus.events("shop/open") == [{"door": 1}])
    same(stat.S_IMODE((web.folder / "var/cache/salt/minion/saltern/bus").stat().st_mode), 0o700)
    keeps_secrets(the, web, bus)

    tree, single, certificate = (web.root / "tree", web.root / "single", web.root / "web.crt")
    (tree / "old").mkdir(parents=True)
    single.touch()
    request = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/O=Shop/CN=web01", "-days", "3"]
    files = ["-set_serial", "300", "-keyout", str(web.root / "web.key"), "-out", str(certificate)]
    subprocess.run(["openssl", *request, *files], check=True, capture_output=True)
    watches = {
        str(tree): {"mask": ["create"], "recurse": True, "auto_add": True, "exclude": ["*.tmp"]},
        str(single): {"mask": ["modify"]},
    }
    wanted: dict[str, dict[str, Any]] = {
        "inotify": {"files": watches},
        "diskusage": {"/": "0%", "/pro.": 101, "interval": 900},
        "memusage": {"percent": "0%", "run_once": True},
        "load": {"averages": {"1m": [1000, 2000]}, "onchangeonly": True},
        "ps": {"processes": {Path(SALTERN).name: "running", "no-such": "running"}, "interval": 900},
        "cert_info": {"files": [str(certificate), str(single)], "interval": 900},
        "status": {"loadavg": ["1-min"], "interval": 900},
    }
    write(
        the.folder / "states/all.sls",
        {
            name: {"beacon.present": [{"save": True}] + [{key: value} for key, value in options.items()]}
            for name, options in wanted.items()
        },
    )
    same([bool(state["changes"]) for state in succeeded(web.call("state.apply", "all"))], [True] * len(wanted))
    assert not any(state["changes"] for state in succeeded(web.call("state.apply", "all")))
    same(bus.first("diskusage/")["mount"], "/")
    assert 0 < bus.first("memusage/")["memusage"] <= 100
    same(list(bus.first("load/")), ["1m", "5m", "15m", "id"])
    same(bus.first("ps/"), {Path(SALTERN).name: "Running", "id": web.id})
    same(list(bus.first("status/2")["data"]["loadavg"]), ["1-min"])
    [found] = bus.first("cert_info/")["certificates"]
    same([found[key] for key in ("subject", "serial_number", "has_expired")], ['O="Shop",CN="web01"', 300, False])

    def changes() -> list[str]:
        events = bus.events("salt/beacon/web01/inotify/")
        return sorted(f"{event['change']} {Path(event['path']).relative_to(web.root)}" for event in events)

    web.says("The beacon inotify is running")
    for name in "old/a.tmp", "old/b", "new/deep/c":
        write(tree / name, "")
    made = ["IN_CREATE tree/new/deep/c", "IN_CREATE tree/old/b"]
    made += ["IN_CREATE|IN_ISDIR tree/new", "IN_CREATE|IN_ISDIR tree/new/deep"]
    wait_for(f"{made}", lambda: sorted(set(changes())) == made)
    # An editor replaces a file, and the watch goes on with the new one.
    shutil.move(certificate, single)
    wait_for("the end of the old file", lambda: "IN_IGNORED single" in changes())
    write(single, "edited")
    wait_for("the new file", lambda: "IN_MODIFY single" in changes())
    same([len(bus.events(f"salt/beacon/web01/{name}/")) for name in ("diskusage", "memusage", "load")], [1, 1, 1])

    web.policy({"read": ["/proc/**"]})
    web.says("The beacon inotify fails: Denied by policy")
    (web.conf / "policy.d/test.yaml").unlink()
    web.stop()
    web.start()
    web.says("The beacon status is running", 2)


def drift(the: Rig) -> None:
    """A master's highstate is kept up, also while the master is away, and its reactor hears of that."""
    reactor = the.folder / "master/drift.sls"
    master = the.master(reactor=[{"salt/drift/*/repaired": [str(reactor)]}])
    web = the.minion("web01", master, saltern_drift="repair")
    motd, leaf, heard = web.root / "motd", web.root / "tree/sub/deep.txt", web.root / "heard"
    arguments = f"['{heard}', {{{{ (data.states.values() | first).changes.diff | json }}}}]"
    write(reactor, f"note: {{local.file.write: [tgt: {{{{ data.id }}}}, arg: {arguments}]}}")
    master.start()
    web.start()
    web.is_up()
    succeeded(master.salt(web.id, "state.apply")[web.id])
    write(master.states / "site/motd.j2", "not rolled out yet")
    write(motd, "defaced\n")
    wait_for("the reactor", lambda: "+hello, web01" in lines(heard))
    holds(heard.read_text(), "-defaced")
    same(motd.read_text(), "hello, web01\n")

    write(master.folder / "pillar/data.sls", {"minion_blackout": True})
    master.salt(web.id, "saltutil.refresh_pillar")
    write(motd, "defaced\n")
    web.says("Drift was found, and is left as it is")
    write(master.folder / "pillar/data.sls", {"greeting": "unused"})
    master.salt(web.id, "saltutil.refresh_pillar")
    same(master.salt(web.id, "test.ping"), {web.id: True})
    same(motd.read_text(), "defaced\n")

    master.stop()
    leaf.unlink()
    wait_for("a repair without the master", leaf.exists)


def pauses(the: Rig) -> None:
    """A run that the schedule starts is held before one state, and ended before the next."""
    web = masterless_minion(the, schedule={"run": {"function": "state.apply", "args": ["steps"], "days": 1}})
    gate = web.root / "gate"
    steps = {"wait": {"cmd.run": [{"name": f"until test -e {gate}; do sleep 0.1; done"}, {"timeout": PATIENCE}]}}
    steps |= {name: {"file.touch": [{"name": str(web.root / name)}]} for name in ("held", "never")}
    write(the.folder / "states/steps.sls", steps)
    web.start()
    wait_for("the run", lambda: web.call("state.running"))
    [sentence] = web.call("state.running")
    jid = sentence.split()[-1]
    holds(web.call("schedule.run_job", "run"), "is still running")
    assert web.call("schedule.show_next_fire_time", "run")["next_fire_time"] > time.strftime("%Y-%m-%dT%H:%M:%S")
    web.call("state.pause", jid, "held")
    web.call("state.soft_kill", jid, "never")
    gate.touch()
    wait_for("the first state", lambda: '"end"' in web.journal().lower())
    same(web.call("state.get_pauses"), {jid: {"held": {}, "never": {"kill": True}}})
    assert not (web.root / "held").exists()
    web.call("state.resume", jid, "held")
    wait_for("the end", lambda: web.call("state.running") == [])
    same(sorted(path.name for path in web.root.iterdir()), ["gate", "held"])
    same(web.call("state.get_pauses"), {})
    web.call("state.disable", "steps,other")
    holds(web.call("state.apply", "steps"), "currently disabled")
    web.call("state.enable", "steps")
    same(web.call("state.list_disabled"), ["other"])

    # The saved file hides the main config's schedule, so it must have that too.
    same(web.call("schedule.add", "later", "function=test.ping", "when=5pm")["result"], True)
    same(web.call("schedule.add", "brief", "function=test.ping", "when=5pm", "persist=False")["result"], True)
    web.stop()
    same(sorted(web.call("schedule.list", "return_yaml=False")), ["later", "run"])
    holds(web.call("schedule.run_job", "run"), "needs the daemon")
