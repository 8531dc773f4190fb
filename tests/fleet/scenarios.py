"""The fleet's end-to-end tests. Run one as `scenarios.py NAME`.

A master takes seconds to start, so each scenario puts many checks to one.
"""

from __future__ import annotations

import base64
import contextlib
import getpass
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from duties import Listener, after_python, beacons, drift, pauses
from endurance import crowd, troubled_master
from rig import (
    LOOPBACK,
    PATIENCE,
    SALTERN,
    Daemon,
    Master,
    Minion,
    Relay,
    Rig,
    Tap,
    free_port,
    holds,
    is_listening,
    rig,
    same,
    succeeded,
    wait_for,
    write,
)
from round_trips import round_trips, round_trips3006


def start(*daemons: Daemon) -> None:
    for daemon in daemons:
        daemon.start()


def ping_and_highstate(master: Master, web: Minion) -> None:
    same(master.salt(web.id, "test.ping"), {web.id: True})
    plan = master.salt(web.id, "state.plan")[web.id] if os.geteuid() == 0 else {}
    assert not (web.root / "motd").exists()
    done = master.salt(web.id, "state.apply")[web.id]
    same(len(succeeded(done)), 2)
    for tag, planned in plan.items():
        same(planned["changes"], done[tag]["changes"])
    same((web.root / "motd").read_text(), f"hello, {web.id}\n")
    files = [str(path.relative_to(web.root)) for path in web.root.glob("tree*/**/*.txt")]
    same(files, ["tree/sub/deep.txt"])


def acceptance(master: Master, web: Minion, db: Minion) -> None:
    for minion in web, db:
        minion.says("has not accepted this minion's key yet")
    finger = web.call("--local", "key.finger")
    holds(web.output(), finger)
    same(master.run("salt-key", "-f", web.id)["minions_pre"][web.id], finger)
    holds(web.call("test.ping"), "salt-key -a web01")

    def are_accepted() -> bool:
        """A sign-in at the same moment can make the master put an accepted key back among the pending."""
        master.run("salt-key", "-y", "-A")
        return all("Connected" in minion.output() for minion in (web, db))

    wait_for("acceptance", are_accepted)
    for minion in web, db:
        minion.is_up()
    same(master.salt("*", "test.ping"), {web.id: True, db.id: True})
    same(master.salt("--static", "--batch-size=1", "*", "test.ping"), {web.id: True, db.id: True})
    wait_for("the reactor", (master.folder / "reacted-to-start-of-web01").exists)


def targets(master: Master, web: Minion, db: Minion) -> None:
    """A minion that the master does not wait for could still run the job, so both logs are checked."""
    for flags, meant in [
        (["w?b*"], [web]),
        (["-L", "db01,other"], [db]),
        (["-E", r"(web|www)\d+"], [web]),
        (["-G", "roles:data*"], [db]),
        (["-P", "roles:^ht+p$"], [web]),
        (["-I", "tier:back"], [db]),
        (["-S", "127.0.0.0/8"], [web, db]),
        (["-C", "* and not G@roles:http and I@greeting:hello"], [db]),
        (["-N", "front"], [web]),
    ]:
        before = {minion: minion.output().count("test.echo") for minion in (web, db)}
        answers = master.salt(*flags, "test.echo", "hi")
        same({key for key, value in answers.items() if value == "hi"}, {minion.id for minion in meant})
        same([minion for minion, count in before.items() if minion.output().count("test.echo") > count], meant)


def secrets(master: Master, web: Minion) -> None:
    """A password in the master's pillar is kept from other users, and out of the master's job cache."""
    conf = web.root / "db.conf"
    conf.write_text("old\n")
    conf.chmod(0o644)
    states = master.salt(web.id, "state.single", "file.managed", conf, "contents_pillar=db_password")[web.id]
    holds(succeeded(states)[0]["changes"]["diff"], "+<secret>")
    same(conf.stat().st_mode & 0o777, 0o640)
    same(master.salt(web.id, "file.read", conf), {web.id: "<secret>\n"})
    same(master.salt(web.id, "file.read", conf, "show_secrets=True"), {web.id: "plum-Orchard-4471\n"})
    write(master.states / "login.sls", "a: {test.nop: [name: {{ pillar.db_password }}]}")
    same(master.salt(web.id, "state.show_low_sls", "login")[web.id][0]["name"], "<secret>")


def arguments(master: Master, web: Minion) -> None:
    functions = "test.arg,cmd.run,no.such,key.finger_master"
    answer = master.salt(web.id, functions, "1", "k=[2]", "__pub_id=ca", ",", "echo a | tr a b", ",", ",")[web.id]
    named = answer["test.arg"]["kwargs"]
    same((answer["test.arg"]["args"], named["k"], named["__pub_tgt"]), ([1], [2], web.id))
    assert "__pub_id" not in named, named
    same(answer["cmd.run"], "b")
    holds(answer["no.such"], "is not available")
    printed = next(finger for name, finger in master.run("salt-key", "-F")["local"].items() if name.endswith(".pub"))
    same(answer["key.finger_master"], printed)


def pillar(master: Master, web: Minion) -> None:
    data = master.folder / "pillar/data.sls"
    write(data, data.read_text() + "added: 7\nschedule: {tick: {function: test.fib, args: [3], hours: 1}}\n")
    same(master.salt(web.id, "pillar.get", "added", "default=old", "unmask=True"), {web.id: "old"})
    same(web.call("pillar.get", "added", "unmask=True"), 7)
    same(master.salt(web.id, "saltutil.refresh_pillar"), {web.id: True})
    same(master.salt(web.id, "pillar.get", "added", "unmask=True"), {web.id: 7})
    web.says("test.fib")
    same(list(web.call("schedule.list", "return_yaml=False")), ["tick"])


def files(master: Master, web: Minion) -> None:
    (web.folder / "var/cache/salt/minion/files/base/site/motd.j2").write_text("damaged")
    same([state["changes"] for state in succeeded(web.call("state.apply"))], [{}, {}])
    large = os.urandom(2_500_000)
    (master.states / "large").write_bytes(large)
    succeeded(web.call("state.single", "file.managed", f"{web.root}/large", "source=salt://large"))
    assert (web.root / "large").read_bytes() == large
    same(web.call("cp.get_file_str", "salt://missing"), False)
    write(master.folder / "dev/top.sls", "dev: {}")
    same(web.call("cp.get_file_str", "salt://top.sls", "saltenv=dev"), "dev: {}")
    same(web.call("cp.get_file_str", "salt://top.sls"), (master.states / "top.sls").read_text())

    master.run("salt-cp", web.id, master.states / "top.sls", web.root)
    same((web.root / "top.sls").read_text(), (master.states / "top.sls").read_text())
    (master.folder / "chunks").write_bytes(large[:100_000])
    master.run("salt-cp", "--chunked", web.id, master.folder / "chunks", web.root / "new/chunks")
    assert (web.root / "new/chunks").read_bytes() == large[:100_000]

    # A large file grows in place, until a key that spans two chunks makes it private.
    def append(chunk: bytes) -> os.stat_result:
        arguments = [f"chunk={base64.b64encode(chunk).decode()}", "append=True", "compressed=False"]
        same(web.call("--local", "cp.recv_chunked", f"{web.root}/large", *arguments), True)
        return (web.root / "large").stat()

    key = b"\n" + (web.pki / "minion.pem").read_bytes()
    (web.root / "large").chmod(0o644)
    before, grown = (web.root / "large").stat(), append(key[:20])
    same((grown.st_ino, grown.st_mode), (before.st_ino, before.st_mode))
    same(append(key[20:]).st_mode & 0o007, 0)
    assert (web.root / "large").read_bytes() == large + key


def push(master: Master, web: Minion) -> None:
    received = master.folder / "var/cache/salt/master/minions/web01/files"
    for name, data in ("empty", b""), ("binary", os.urandom(600_000)):
        (web.root / name).write_bytes(data)
        same(web.call("cp.push", f"{web.root}/{name}", f"upload_path=/{name}", "remove_source=True"), True)
        assert (received / name).read_bytes() == data
        assert not (web.root / name).exists()
    same(web.call("cp.push", f"{web.root}/motd"), True)
    same((received / (web.root / "motd").relative_to("/")).read_text(), "hello, web01\n")
    same(web.call("cp.push_dir", f"{web.root}/tree", "glob=*.txt", "upload_path=/up"), True)
    same([str(path.relative_to(received)) for path in received.glob("up/**/*.*")], ["up/sub/deep.txt"])
    same(web.call("cp.push_dir", f"{web.root}/tree", "glob=*.none"), False)
    holds(web.call("cp.push", f"{web.root}/large"), "file_recv_max_size")
    holds(web.call("cp.push", f"{web.root}/motd", "upload_path=../motd"), "may not hold `..`")
    web.policy({"read": ["/nowhere"]})
    holds(web.call("cp.push", f"{web.root}/motd"), "Denied by policy")
    web.policy({})


def services(master: Master, web: Minion, db: Minion) -> None:
    same(web.call("mine.get", "*", "motto"), {db.id: "stored"})
    key = (db.pki / "minion.pem").read_text()
    same(db.call("mine.send", "leak", "mine_function=test.echo", f"text={key}"), True)
    leak = web.call("mine.get", db.id, "leak")[db.id]
    assert key.splitlines()[2] not in leak, leak
    same(db.call("mine.send", "own", "mine_function=test.ping", "allow_tgt=db*"), True)
    same([minion.call("mine.get", "*", "own") for minion in (web, db)], [{}, {db.id: True}])
    old_style = ["func=old", "kwargs={mine_function: test.echo, text: style}"]
    succeeded(db.call("state.single", "module.run", "mine.send", *old_style))
    same(web.call("mine.get", "*", "old"), {db.id: "style"})
    same(db.call("mine.delete", "own"), True)
    same(db.call("mine.get", "*", "own"), {})

    same(web.call("publish.publish", db.id, "test.arg", "timeout=60")[db.id]["kwargs"]["__pub_id"], web.id)
    same(web.call("publish.publish", db.id, "cmd.run", "id"), {})
    same(web.call("event.send", "site/deployed"), True)
    wait_for("the reactor", (master.folder / "reacted-to-deployed-of-web01").exists)
    holds(web.journal(), '"capability":"event","object":"site/deployed"')
    holds(web.journal(), '"capability":"publish","object":"test.arg"')


def check(master: Master, web: Minion) -> None:
    write(master.states / "orchard.sls", "\napples: orchard.picked")
    command: list[str | Path] = [SALTERN, "check", "--master", "-c", web.conf, "--out=json", "orchard"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = [(it["kind"], it["place"]) for it in json.loads(done.stdout)["findings"]]
    assert ("function", "salt://orchard.sls:2") in found, done


def policy(master: Master, web: Minion) -> None:
    web.policy({"functions": ["test.*"]})
    holds(master.salt(web.id, "cmd.run", f"touch {web.root}/denied")[web.id], "Denied by policy")
    assert not (web.root / "denied").exists()

    users = [getpass.getuser(), "sudo_*"]
    allowed = ["test.*", "event.*", "pillar.items", "cp.list_master"]
    tenant = {"master_users": users, "functions": allowed, "events": ["*"], "limits": {"time": "5s"}}
    web.policy({"tenants": {"shop": tenant}})
    functions = "test.ping,cmd.run,pillar.items,cp.list_master,event.send"
    answer = master.salt(web.id, functions, ",", "id", ",", ",", ",", "site/forged")[web.id]
    holds(answer.pop("cmd.run"), "tenant shop")
    same(answer, {"test.ping": True, "pillar.items": {}, "cp.list_master": [], "event.send": False})
    holds(web.journal(), '"by":{"via":"master","name":"')
    # With the file emptied, that user's jobs do not become root's.
    write(web.conf / "policy.d/test.yaml", "")
    holds(master.salt(web.id, "cmd.run", "id")[web.id], "tenant shop")

    # A template that holds 200 MB is too much for a tenant, and not for root.
    hoard = "{% set all = [] %}{% for n in range(20) %}{% do all.append('x' * 10000000) %}{% endfor %}"
    write(master.states / "hoard.sls", hoard + "done: test.nop")
    tenant = {"master_users": users, "functions": ["state.*", "test.*"], "file_roots": [str(master.states)]}
    web.policy({"tenants": {"shop": tenant | {"limits": {"memory": "64MiB"}}}})
    holds(master.salt(web.id, "state.apply", "hoard")[web.id], "tenants.shop.limits.memory")
    # Waiting counts as time, and the results so far come with the limit's name.
    write(master.states / "slow.sls", "done: test.nop\nslow: {module.run: [test.sleep: [50]]}")
    web.policy({"tenants": {"shop": tenant | {"limits": {"time": "3s"}}}})
    results = {result["__id__"]: result for result in master.salt(web.id, "state.apply", "slow")[web.id].values()}
    same(results["done"]["result"], True)
    holds(results["limits"]["comment"], "tenants.shop.limits.time")
    web.policy({})
    succeeded(master.salt(web.id, "state.apply", "hoard")[web.id])


def atomic(master: Master, web: Minion) -> None:
    """A reaction gets the master's script again: at a failure, once its job is killed, and for an undo."""
    conf, log = web.root / "atomic.conf", web.root / "atomic.log"
    write(master.states / "reload.sh", f"cat {conf} >>{log}")
    states = {
        "conf": {"file.managed": [{"name": str(conf)}, {"contents": "new"}]},
        "reload": {"cmd.script": [{"source": "salt://reload.sh"}, {"onchanges": ["conf"]}]},
        "end": {"cmd.run": [{"name": "{{ pillar.end }}"}]},
    }
    write(master.states / "atomic.sls", states)
    write(conf, "old\n")

    def run(end: str, *flags: str) -> Any:
        return master.salt(*flags, web.id, "state.apply", "atomic", "atomic=True", f"pillar={{end: {end}}}")

    holds(run("exit 1", "--out=highstate"), "Restored: 1. Reacted again: 1.")
    holds(run("kill -KILL $PPID"), "It was killed")
    wait_for("the rollback", lambda: log.read_text().split() == ["new", "old"] * 2)
    wait_for("its end", lambda: not web.call("state.running"))
    succeeded(run("exit 0")[web.id])
    subprocess.run([SALTERN, "undo", "last", "--react", "-c", web.conf], capture_output=True, check=False)
    same(log.read_text().split(), ["new", "old"] * 3)


def long_jobs(master: Master, web: Minion, db: Minion) -> None:
    same(master.salt("-t", "1", web.id, "test.sleep", "4"), {web.id: True})
    holds(web.output(), "saltutil.find_job")

    # db01 runs one job at a time.
    first = master.begin(db.id, "cmd.run", f"echo $$ > {db.root}/pid; exec sleep {PATIENCE}")
    second = master.begin(db.id, "test.ping")
    running = master.salt(db.id, "saltutil.running")[db.id]
    same([(job["jid"], "queued" in job) for job in running], [(first, False), (second, True)])
    holds(db.call("saltutil.kill_job", first), "Signal 9 sent")
    holds(db.journal(), f"Signal 9 sent to job {first}")
    wait_for("both results", lambda: master.has_result(first, db.id) and master.has_result(second, db.id))


def restarts(master: Master, web: Minion, db: Minion) -> None:
    """A job outlives a restart of the master, and one of its own daemon."""
    gate = master.folder / "gate"
    count = {minion: minion.output().count("cmd.run") for minion in (web, db)}
    jid = master.begin("*", "cmd.run", f"timeout {PATIENCE} sh -c 'until [ -e {gate} ]; do sleep 0.1; done'; echo done")
    for minion in web, db:
        minion.says("cmd.run", count[minion] + 1)
        wait_for("the job", partial(minion.call, "--local", "saltutil.find_job", jid))
    master.stop()
    db.stop(signal.SIGTERM)
    gate.touch()
    wait_for("kept results", lambda: all(any(minion.folder.glob("var/**/*.result")) for minion in (web, db)))
    start(master, db)
    wait_for("both results", lambda: master.has_result(jid, web.id) and master.has_result(jid, db.id))
    same(master.run("salt-run", "jobs.lookup_jid", jid), {web.id: "done", db.id: "done"})


def refusals(the: Rig, master: Master, web: Minion, db: Minion) -> None:
    twin = the.minion("twin", master, id=web.id)
    twin.start()
    same(twin.exit_code(), 77)
    holds(twin.output(), twin.call("--local", "key.finger"))

    trusted = web.call("--local", "key.finger_master")
    shutil.copy(db.pki / "minion.pub", db.pki / "minion_master.pub")
    refusal = db.call("test.ping")
    for finger in trusted, db.call("--local", "key.finger_master"):
        holds(refusal, finger)
    (db.pki / "minion_master.pub").unlink()
    write(db.conf / "minion.d/finger.conf", "master_finger: 'aa:bb'")
    holds(db.call("test.ping"), "master_finger is aa:bb")
    assert not (db.pki / "minion_master.pub").exists()
    for finger in trusted, web.call("--local", "key.finger_master", "whole=False"):
        write(db.conf / "minion.d/finger.conf", f"master_finger: '{finger}'")
        same(db.call("test.ping"), True)

    # Deleting a key makes the master change the one that seals its jobs.
    master.run("salt-key", "-y", "-d", db.id)

    def has_rotated() -> bool:
        same(master.salt(web.id, "test.ping"), {web.id: True})
        return db.output().rfind("has not accepted") > db.output().rfind("Connected")

    wait_for("the new key", has_rotated)


def zeromq(the: Rig) -> None:
    reactor = [str(the.folder / "master/reactor.sls")]
    master = the.master(
        auto_accept=False,
        loop_interval=1,
        file_roots={"base": [the.folder / "master/states"], "dev": [the.folder / "master/dev"]},
        file_recv=True,
        file_recv_max_size=1,
        peer={".*": ["test.arg"]},
        nodegroups={"front": "G@roles:http"},
        reactor=[{"salt/minion/web01/start": reactor}, {"site/*": reactor}],
    )
    web = the.minion("web01", master, grains={"roles": ["http"]})
    motto = {"motto": [{"mine_function": "test.echo"}, "stored"]}
    db = the.minion("db01", master, grains={"roles": ["database"]}, mine_functions=motto, process_count_max=1)
    start(master, web, db)
    acceptance(master, web, db)
    ping_and_highstate(master, web)
    targets(master, web, db)
    arguments(master, web)
    secrets(master, web)
    pillar(master, web)
    files(master, web)
    push(master, web)
    services(master, web, db)
    check(master, web)
    policy(master, web)
    atomic(master, web)
    long_jobs(master, web, db)
    restarts(master, web, db)
    refusals(the, master, web, db)


def beside_python(the: Rig) -> None:
    """Remote signing in each direction, and then Saltern takes the Python minion's place."""
    master = the.master(peer={".*": ["x509.sign_remote_certificate"]}, peer_run={".*": ["match.compound_matches"]})
    python, ca, web = (the.minion(name, master) for name in ("web02", "ca", "web01"))
    python.use_python()
    start(master, python, ca, web)
    ca.is_up()
    web.is_up()
    python.says("Minion is ready to receive requests")
    answers = master.salt("-L", "ca,web02", "state.apply", "ca")
    for authority in ca, python:
        succeeded(answers[authority.id])

    def asks(minion: Minion, authorities: list[Minion], signing_policy: str) -> Any:
        given = json.dumps({"cas": [authority.id for authority in authorities], "policy": signing_policy})
        return master.salt(minion.id, "state.apply", "leaf", f"pillar={given}")[minion.id]

    holds(asks(web, [ca], "db"), "minion not permitted")
    holds(asks(web, [the.minion("late", master)], "web"), "Check that late is up")
    for minion, authorities in (web, [ca, python]), (python, [ca]):
        succeeded(asks(minion, authorities, "web"))
        for authority in authorities:
            leaf = minion.root / f"by-{authority.id}.crt"
            subprocess.run(["openssl", "verify", "-CAfile", authority.root / "ca.crt", leaf], check=True)
    same([state for state in succeeded(asks(web, [ca, python], "compound")) if state["changes"]], [])

    python.stop()
    accepted = (master.pki / "minions/web02").read_bytes()
    python.use_saltern()
    python.start()
    python.says("Connected to the master")
    python.says(": mine.update")
    ping_and_highstate(master, python)
    same((master.pki / "minions/web02").read_bytes(), accepted)
    same(list(master.pki.glob("minions_*/*")), [])
    same(python.call("key.finger"), master.run("salt-key", "-f", python.id)["minions"][python.id])


def slow_sign_in(the: Rig) -> None:
    """The job that shows a minion the master's new key runs, though the sign-in outlasts auth_timeout."""
    master = the.master(loop_interval=1)
    master.start()
    wait_for("the master", partial(is_listening, master.port))
    relay = Relay(master.port, 0)
    late = the.minion("late", master, master_port=relay.port, auth_timeout=1, auth_tries=30)
    late.start()
    late.is_up()
    same(master.salt(late.id, "test.ping"), {late.id: True})
    relay.is_open.clear()
    before = relay.connections
    # Deleting a key makes the master change the one that seals its jobs.
    write(master.pki / "minions/gone", "key")
    master.run("salt-key", "-y", "-d", "gone")
    wait_for("the new key", lambda: not (master.folder / "var/cache/salt/master/.dfn").exists())
    master.begin(late.id, "file.touch", f"{late.root}/ran")
    wait_for("a second try at signing in", lambda: relay.connections >= before + 2)
    relay.is_open.set()
    wait_for("the job", (late.root / "ran").exists)


def tcp(the: Rig) -> None:
    """Also failover from a master that is not there, the other algorithms, autosign_grains and the size limit."""
    write(the.folder / "master/autosign/ticket", "golden\n")
    autosign: dict[str, Any] = {"auto_accept": False, "autosign_grains_dir": the.folder / "master/autosign"}
    master = the.master(transport="tcp", publish_signing_algorithm="PKCS1v15-SHA224", **autosign)
    masters = [f"{LOOPBACK}:{port}" for port in (free_port(), master.port)]
    algorithms = {"encryption_algorithm": "OAEP-SHA224", "signing_algorithm": "PKCS1v15-SHA224"}
    web = the.minion("web01", master, master=masters, master_type="failover", **algorithms)
    db = the.minion("db01", master)
    for minion, ticket in (web, "golden"), (db, "paper"):
        write(minion.conf / "minion.d/ticket.conf", {"autosign_grains": ["ticket"]})
        write(minion.conf / "grains", {"ticket": ticket})
    start(master, web, db)
    web.is_up()
    db.says("has not accepted this minion's key yet")
    ping_and_highstate(master, web)

    write(master.states / "large", "x" * 200_000)
    write(web.conf / "minion.d/limit.conf", {"saltern_limits": {"master_message": "128KiB"}})
    holds(web.call("cp.get_file_str", "salt://large"), "raise saltern_limits.master_message")
    write(web.conf / "minion.d/limit.conf", {"saltern_limits": {"master_message": "256KiB"}})
    same(len(web.call("cp.get_file_str", "salt://large")), 200_000)


def guest(the: Rig) -> None:
    """A module comes from the master, and uses the fleet as far as the policy says. Also replay and forgery."""
    master = the.master(peer={".*": ["test.echo"]}, reactor=[{"site/*": [str(the.folder / "master/reactor.sls")]}])
    component = Path(os.environ["SALTERN_TEST_GUEST"]).read_bytes()
    (master.states / "_states").mkdir()
    (master.states / "_states/rogue.wasm").write_bytes(component)
    tap = Tap(master)
    web = the.minion("web01", master, publish_port=tap.port)
    start(master, web)
    web.is_up()

    tap.heard.clear()
    same(master.salt(web.id, "test.ping"), {web.id: True})
    recorded = bytes(tap.heard)
    forged = bytearray(recorded)
    forged[forged.index(b"load") + 20] ^= 1
    for message, complaint in ((recorded, "it replays number"), (forged, "its signature is not the master's")):
        tap.minion.sendall(message)
        web.says(complaint)
    same(web.output().count("test.ping"), 1)

    write(master.folder / "pillar/data.sls", {"greeting": "renewed"})
    for refresh, changed, greeting in (["refresh=False"], ["states.rogue"], "hello"), ([], [], "renewed"):
        same(master.salt(web.id, "saltutil.sync_all", *refresh)[web.id]["states"], changed)
        same(master.salt(web.id, "pillar.get", "greeting", "unmask=True"), {web.id: greeting})

    def follow(steps: str, *more: str) -> Any:
        (state,) = web.call("state.single", "rogue.wide", "x", f"steps={steps}", "text=hi", *more).values()
        return state["comment"]

    holds(follow("mine-send note"), "Denied by policy")
    digest = f"sha256:{hashlib.sha256(component).hexdigest()}"
    grant = {"digest": digest, "mine": ["note"], "publish": ["test.echo"], "events": ["site/*"]}
    web.policy({"modules": {"rogue": grant}})
    same(follow("mine-send note; mine-get web* note"), '{"web01":"hi"}')
    same(follow("publish web01 test.echo; event site/deployed"), '{"web01":"hi"}')
    wait_for("the reactor", (master.folder / "reacted-to-deployed-of-web01").exists)
    for steps in ("mine-get * other", "mine-send other", "publish * test.ping", "event other"):
        holds(follow(steps), "Denied by policy")
    for steps in "mine-send note", "publish * test.echo", "event site/deployed":
        holds(follow(steps, "test=True"), "test=True")


def through_syndic(the: Rig, release: str, transport: str) -> None:
    """Also several masters: web02 hears each job from both and runs it once, and db01 fails back and over."""
    top = the.master("top", release, transport=transport, order_masters=True, syndic_wait=2)
    lower = the.master("lower", release, transport=transport, syndic_master=LOOPBACK, syndic_master_port=top.port)
    own = {"id": "syndic", "root_dir": lower.folder, "master": LOOPBACK, "enable_fqdns_grains": False}
    # Otherwise it would listen at the lower master's number.
    own |= {"publish_port": top.options["publish_port"], "transport": transport}
    write(lower.conf / "minion", own | {"user": getpass.getuser(), "grains": {"root": lower.folder}})
    relay = Daemon(lower.folder, [lower.programs / "salt-syndic", "-l", "info"])
    the.daemons.append(relay)
    masters = [f"{LOOPBACK}:{master.port}" for master in (top, lower)]
    web = the.minion("web01", lower)
    both = the.minion("web02", lower, master=masters)
    failback = {"master_type": "failover", "master_failback": True, "master_failback_interval": 1}
    db = the.minion("db01", lower, master=masters, **failback)
    start(lower, web, both, db)
    web.is_up()
    db.says(f"Connected to the master {masters[1]}")
    top.pki.mkdir(parents=True)
    for name in "master.pem", "master.pub":
        shutil.copy(lower.pki / name, top.pki)
    top.start()
    both.is_up(2)
    db.is_up(2)
    holds(db.output(), f"Connected to the master {masters[0]}")
    same(top.salt(db.id, "test.ping"), {db.id: True})
    relay.start()
    wait_for("the syndic", lambda: top.salt("-t", "5", web.id, "test.ping") == {web.id: True})
    ping_and_highstate(top, web)
    same(top.salt("web*", "test.echo", "once"), {web.id: "once", both.id: "once"})
    same(both.output().count("test.echo"), 1)
    relay.stop()
    top.stop()
    db.says(f"Connected to the master {masters[1]}", 2)
    same(lower.salt(db.id, "test.ping"), {db.id: True})


def syndic(the: Rig) -> None:
    """Over TCP: over ZeroMQ, the salt-syndic of 3008.4 stalls by itself."""
    through_syndic(the, "salt3008", "tcp")


def syndic3006(the: Rig) -> None:
    through_syndic(the, "salt3006", "zeromq")


def salt3006(the: Rig) -> None:
    """Also topics, a master whose key is signed, and an OpenSSL that refuses SHA-1 signatures."""
    master = the.master(release="salt3006", zmq_filtering=True, master_sign_pubkey=True)
    web = the.minion("web01", master, zmq_filtering=True, verify_master_pubkey_sign=True)
    master.start()
    no_sha1, source = the.folder / "no_sha1.so", Path(__file__).with_name("no_sha1.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", no_sha1, source, "-lcrypto"], check=True)
    web.start(LD_PRELOAD=str(no_sha1))
    web.says("verify_master_pubkey_sign needs it")
    shutil.copy(master.pki / "master_sign.pub", web.pki)
    web.is_up()
    ping_and_highstate(master, web)
    holds(master.run("salt-key", "-f", web.id), web.call("key.finger", "whole=False"))


def masterless(the: Rig) -> None:
    ticks = the.folder / "ticks"
    schedule = {
        "tick": {"function": "cmd.run", "args": [f"echo tick >> {ticks}"], "seconds": 1},
        "off": {"function": "test.fib", "seconds": 1, "enabled": False},
        "odd": {"function": "test.fib", "seconds": 1, "until": "teatime"},
    }
    roots = {"file_roots": {"base": [the.folder / "states"]}, "pillar_roots": {"base": []}}
    web = the.minion(
        "web01", None, file_client="local", schedule=schedule, startup_states="sls", sls_list=["boot"], **roots
    )
    write(the.folder / "states/boot.sls", f"{web.root}/booted: file.touch")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(the.folder / "notify"))
        systemd.settimeout(PATIENCE)
        web.start(NOTIFY_SOCKET=str(the.folder / "notify"))
        same(systemd.recv(100), b"READY=1")
        wait_for("startup_states", (web.root / "booted").exists)
        wait_for("the schedule", lambda: ticks.exists() and ticks.read_text().count("tick") > 1)
    log = (web.folder / "var/log/salt/minion").read_text()
    holds(log, "The scheduled job odd will not run: `until`: write `teatime` like")
    assert "test.fib" not in log, log
    holds(subprocess.run(web.command, capture_output=True, check=False).stderr, "another minion is running")
    assert web.process
    web.process.terminate()
    same(web.exit_code(), 0)


def full_disk(the: Rig) -> None:
    """The daemon's cache and log lie on a disk that old logs have filled."""
    master = the.master()
    web = the.minion("web01", master)
    disk = web.folder / "var"
    disk.mkdir()
    mount = f'mount -t tmpfs -o size=4m none {disk} && exec "$@"'
    web.command[:0] = ["unshare", "--mount", "--propagation=private", "sh", "-c", mount, "sh"]
    start(master, web)
    web.is_up()
    assert web.process
    seen = Path(f"/proc/{web.process.pid}/root{disk}")
    for name in ["a", "b", "c", "old/d"]:
        write(seen / name, "x" * 100_000)

    def when_full(*arguments: str | Path) -> Any:
        with contextlib.suppress(OSError), (seen / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        return master.salt(web.id, *arguments)[web.id]

    holds(when_full("cmd.run", f"df {disk}"), "100%")
    same(when_full("cmd.run", f"rm {disk}/a"), "")
    same(when_full("file.remove", disk / "b"), True)
    succeeded(when_full("state.single", "file.absent", disk / "c"))
    succeeded(when_full("state.single", "file.tidied", disk / "old", "age=0"))
    same([name for name in ["a", "b", "c", "old/d"] if (seen / name).exists()], [])


def bad_input(the: Rig) -> None:
    """Something that is no master answers. Each fault is logged, and the daemon comes again."""
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL".ljust(55, b"\0") + b"\x04\x06\x05READY"
    answers = {
        "zeromq": [
            (b"HTTP/1.1 400 Bad Request\r\n", "does not speak ZeroMQ"),
            (greeting + b"\x02" + b"\x7f" * 8, "more than 8192 bytes"),
            (greeting + b"\x00\x02\xc1\xc1", "msgpack is not valid"),
            (greeting + b"\x00\x09\xa8bad load", "bad load"),
            (greeting + b"\x00\x0e\x82\xa4load\xa1\x01\xa3sig\xa1x", "another sign-in"),
        ],
        "tcp": [
            (b"\xdd\xff\xff\xff\xff" + b"\xc0" * 5000, "too many values"),
            (b"\xc5\x20\x00" + bytes(8192), "more than 8192 bytes"),
        ],
    }
    for transport, cases in answers.items():
        with socket.create_server((LOOPBACK, 0)) as server:
            server.settimeout(PATIENCE)
            port = server.getsockname()[1]
            web = the.minion(transport, None, master_port=port, transport=transport, acceptance_wait_time=0.1)
            write(web.conf / "minion.d/limit.conf", {"saltern_limits": {"master_message": "8KiB"}})
            web.start()
            for answer, complaint in cases:
                with server.accept()[0] as connection:
                    connection.sendall(answer)
                    web.says(complaint)
            server.accept()[0].close()
            assert not (web.pki / "minion_master.pub").exists()


LEDGER = """
import json, os, salt.returners
def returner(ret):
    page = salt.returners.get_returner_options("ledger", ret, {"page": "page"}, __salt__=__salt__)["page"]
    with open(f"{__grains__['root']}/{ret['jid']}", "w") as file:
        json.dump(ret, file)
    os.rename(file.name, f"{__grains__['root']}/{page}")
"""

COUNT = """
SEEN = {}
def beacon(config):
    for memory in (SEEN, __context__):
        memory["polls"] = memory.get("polls", 0) + config[0]["step"]
    return [{"tag": "third", "polls": [SEEN["polls"], __context__["polls"]]}] if SEEN["polls"] == 3 else []
def close(config):
    open(f"{__grains__['root']}/closed", "w").close()
"""


def python_files(the: Rig) -> None:
    """The master's Python is synced. Its grains reach the pillar and targets, and its returners and beacons run."""
    master = the.master()
    write(master.states / "_grains/site.py", "def site(): return {'site': 'Halle'}")
    write(master.states / "_modules/sums.py", "def add(one, other): return one + other")
    said = "def said(name): return {'name': name, 'result': True, 'changes': {}, 'comment': name}"
    write(master.states / "_states/word.py", said)
    write(master.states / "top.sls", "base: {'*': [plain, coded]}")
    write(master.states / "plain.sls", "{{ pillar.city }}{{ salt['sums.add'](1, 2) }}: word.said")
    write(master.states / "coded.sls", "#!py\ndef run(): return {'coded': 'word.said'}")
    write(master.folder / "pillar/data.sls", "city: {{ grains.get('site') }}")
    write(master.states / "_returners/ledger.py", LEDGER)
    write(master.states / "_returners/broken.py", "def returner(ret): raise ValueError('no ink')")
    write(master.states / "_beacons/count.py", COUNT)
    options: dict[str, Any] = {"ledger.page": "usual", "other.ledger.page": "other", "loop_interval": 0.2}
    options["return"] = "ledger"
    web = the.minion("web01", master, python_interpreter=os.environ["SALTERN_TEST_PYTHON"], **options)
    write(web.conf / "policy.d/python.yaml", {"trust": ["tree"]})
    start(master, web)
    web.is_up()
    states = succeeded(master.salt(web.id, "state.apply")[web.id])
    same(sorted(state["comment"] for state in states), ["Halle3", "coded"])
    same(master.salt(web.id, "sums.add", "2", "3"), {web.id: 5})
    same(master.salt("-G", "site:Halle", "test.ping"), {web.id: True})

    def kept(name: str) -> Any:
        wait_for(name, (web.root / name).exists)
        return json.loads((web.root / name).read_text())

    same(master.salt("--return=broken,ledger", "--return_config=other", web.id, "test.echo", "hi"), {web.id: "hi"})
    same([kept("other")[key] for key in ("id", "fun", "return", "success")], [web.id, "test.echo", "hi", True])
    web.says("no ink")
    job = ["function=test.ping", "hours=1", "returner=ledger", "return_kwargs={page: timed}"]
    web.call("schedule.add", "hourly", *job)
    same((kept("timed")["schedule"], kept("timed")["jid"].isdigit()), ("hourly", True))

    bus = Listener(the, web)
    web.call("beacons.add", "count", "[step: 1]")
    same(bus.first("count/third")["polls"], [3, 3])
    web.call("beacons.delete", "count")
    wait_for("the beacon to be closed", (web.root / "closed").exists)

    # A tenant's job reaches the minion's own returner, and cannot steer it.
    shop = {"master_users": ["*"], "file_roots": [web.root / "shop"], "functions": ["test.*"]}
    write(web.conf / "policy.d/shop.yaml", {"tenants": {"shop": shop}})
    same(master.salt("--return_kwargs={page: stolen}", web.id, "test.echo", "mine"), {web.id: "mine"})
    wait_for("the tenant's result", lambda: kept("usual")["return"] == "mine")
    assert not (web.root / "stolen").exists()


SCENARIOS = [zeromq, beside_python, tcp, guest, python_files, syndic, syndic3006, salt3006, masterless, bad_input]
SCENARIOS += [crowd, troubled_master, full_disk, slow_sign_in, round_trips, round_trips3006]
SCENARIOS += [after_python, beacons, drift, pauses]

if __name__ == "__main__":
    started = time.monotonic()
    with rig() as made:
        {scenario.__name__: scenario for scenario in SCENARIOS}[sys.argv[1]](made)
    print(f"{sys.argv[1]} passed in {time.monotonic() - started:.0f} s")
