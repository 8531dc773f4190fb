"""Scenarios in which a job must get through: a crowd of others, a slow link, a master that is away."""

from __future__ import annotations

import socket

from rig import (
    LOOPBACK,
    PATIENCE,
    Master,
    Minion,
    Relay,
    Rig,
    holds,
    same,
    succeeded,
    wait_for,
    write,
)

JOBS = 40


def crowded(the: Rig, name: str, descriptors: str, script: str) -> Minion:
    """A daemon whose schedule runs `script` many times at once, and then adds its output to `ended`."""
    command = f"cd {the.folder / name}/root; ({script}) >> ended"
    job = {"function": "cmd.run", "args": [command], "kwargs": {"python_shell": True}, "hours": 1}
    minion = the.minion(name, None, master_type="disable", schedule={f"job{n}": job for n in range(JOBS)})
    minion.command[:0] = ["prlimit", f"--nofile={descriptors}"]
    (minion.root / "ended").touch()
    minion.start()
    return minion


def crowd(the: Rig) -> None:
    """Jobs need more descriptors than the soft limit gives. Past the hard one they take turns."""
    meet = f"echo >> began; timeout {PATIENCE} sh -c 'until [ $(wc -l < began) = {JOBS} ]; do sleep 1; done'"
    for name, descriptors, script in ("soft", "72:1024", meet), ("hard", "72:72", "true"):
        minion = crowded(the, name, descriptors, f"{script} && ulimit -n")

        def is_over(minion: Minion = minion) -> bool:
            assert "failed" not in minion.output(), minion.output()
            return (minion.root / "ended").read_text() == "72\n" * JOBS

        wait_for("every job", is_over)


def slow_link(the: Rig, master: Master) -> None:
    """Each state takes longer than its call may compute, and one reply longer than a master may be silent."""
    relay = Relay(master.port, delay=0.03, rate=200_000)
    far = the.minion("far", master, master_port=relay.port, request_channel_timeout=3, request_channel_tries=10)
    far.policy({"limits": {"time": "3s"}})
    write(master.states / "large", "x" * 800_000)
    for number in range(30):
        write(master.states / f"many/{number}", "small")
    states = {
        f"{far.root}/large": {"file.managed": [{"source": "salt://large"}]},
        f"{far.root}/many": {"file.recurse": [{"source": "salt://many"}]},
    }
    write(master.states / "far.sls", states)
    succeeded(far.call("state.apply", "far"))
    same((far.root / "large").stat().st_size, 800_000)
    same(len(list(far.root.glob("many/*"))), 30)


def result(master: Master, jid: str, web: Minion) -> dict[str, dict[str, object]]:
    """The states of a job, by ID."""
    wait_for("the result", lambda: master.has_result(jid, web.id))
    found = master.run("salt-run", "jobs.lookup_jid", jid)
    states = found.get("data", found)[web.id]
    assert isinstance(states, dict), states
    return {state["__id__"]: state for state in states.values()}


def stuck_job(master: Master, web: Minion) -> None:
    """One that is ended within a state reports those before it."""
    with socket.create_server((LOOPBACK, 0)) as server:
        server.settimeout(PATIENCE)
        source = [{"source": f"http://{LOOPBACK}:{server.getsockname()[1]}/"}, {"skip_verify": True}]
        stalled = {"file.managed": [{"name": f"{web.root}/stalled"}, *source]}
        write(master.states / "stuck.sls", {"done": "test.succeed_with_changes", "stalled": stalled})
        jid = master.begin(web.id, "state.apply", "stuck")
        with server.accept()[0]:
            holds(web.call("--local", "saltutil.term_job", jid), "Signal 15 sent")
            states = result(master, jid, web)
    same({name: state["result"] for name, state in states.items()}, {"done": True, "stalled": False})


def restart(master: Master, web: Minion) -> None:
    """The master is away for more tries than `request_channel_tries`."""
    gate = f"cd {web.root}; touch began; timeout {PATIENCE} sh -c 'until [ -e go ]; do sleep 0.1; done'"
    fetch = {"file.managed": [{"name": f"{web.root}/fetched"}, {"source": "salt://late"}]}
    write(master.states / "late", "after the restart")
    write(master.states / "restart.sls", {"gate": {"cmd.run": [{"name": gate}]}, "fetch": fetch})
    jid = master.begin(web.id, "state.apply", "restart")
    wait_for("the first state", (web.root / "began").exists)
    master.stop()
    (web.root / "go").touch()
    web.says("Connection refused (os error 111). Trying again", 12)
    master.start()
    succeeded(result(master, jid, web))
    same((web.root / "fetched").read_text(), "after the restart")


def troubled_master(the: Rig) -> None:
    master = the.master()
    web = the.minion("web01", master)
    master.start()
    web.start()
    web.is_up()
    slow_link(the, master)
    stuck_job(master, web)
    restart(master, web)
