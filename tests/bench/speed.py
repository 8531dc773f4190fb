#!/usr/bin/env python3
"""Times Saltern beside Salt and CFEngine, whole process, and checks that they did the same work.

    speed.py SALTERN SALT_CALL [--cfengine DIR] [--formulas DIR] [--python CODE] [--tarball FILE]
             [--chart FILE.svg] [--only TEXT]

DIR for --cfengine holds Debian's packages, unpacked. DIR for --formulas holds a checkout OWNER+NAME
of each row of tests/formulas.tsv. CODE is the compiled Python interpreter, and FILE for --tarball is
glibc's source. Prints Markdown tables. Each time is a median.
"""

import argparse
import csv
import hashlib
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.dont_write_bytecode = True
import real_formula
import scaling
import unpacking
from far import from_a_master
from measure import Cost, Minion, alternate, median, row, run, table, tree
from workloads import FILES, PYTHON_GRANT, PYTHON_MODULE, WORKLOADS, Workload

OUR_RUNS = 9
SALT_RUNS = 3


def converge(work: Workload, programs: list[list[str]], scratch: Path) -> tuple[list[tuple[Cost, Cost]], object]:
    """Saltern's and Salt's costs of a first run and of a later one, and the files that both made."""
    ours, theirs = (Minion(scratch / f"minion{n}", program, work.tree()) for n, program in enumerate(programs))

    def once(minion: Minion, is_first: bool) -> Cost:
        if is_first:
            minion.reset()
        return minion.call(*work.words())

    costs = []
    for is_first in True, False:
        costs.append(alternate(partial(once, ours, is_first), partial(once, theirs, is_first)))
        files = tree(ours.root, work.same_bytes)
        if (ours.results(), files) != (theirs.results(), tree(theirs.root, work.same_bytes)):
            sys.exit(f"{work.name}: Saltern and Salt did different work")
    return costs, files


def cfengine(policy: str, unpacked: Path, folder: Path, expected: object) -> Cost:
    """The cost of a run of cf-agent that changes nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "root").mkdir(parents=True)
    (folder / "bin").mkdir()
    shutil.copy(next(unpacked.rglob("*bin/cf-promises")), folder / "bin")
    (folder / "inputs").mkdir()
    (folder / "inputs/promises.cf").write_text(policy.replace("@ROOT@", str(folder / "root")))
    libraries = ":".join({str(path.parent) for path in unpacked.rglob("*.so*")})
    env = os.environ | {"LD_LIBRARY_PATH": libraries, "CFENGINE_TEST_OVERRIDE_WORKDIR": str(folder)}
    command = [str(next(unpacked.rglob("*bin/cf-agent"))), "--no-lock"]
    run(command, folder / "out", env)
    if tree(folder / "root", True) != expected:
        sys.exit(f"CFEngine made other files:\n{(folder / 'out').read_text()[:2000]}")
    return median(OUR_RUNS, lambda: run(command, folder / "out", env))


def workloads(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """Prints the main table, and returns the ratios of the runs that change nothing."""
    works, ratios = [work for work in WORKLOADS if args.only in work.name], {}
    if works:
        table("Work", "Run", "Saltern", "Salt", "Ratio", "Aim", "CFEngine")
    for work in works:
        costs, files = converge(work, [args.saltern, [args.salt]], scratch)
        peer = ""
        if work.cfengine and args.cfengine:
            cost = cfengine(work.cfengine, args.cfengine, scratch / "cfengine", files)
            peer = f"{cost} ({cost.seconds / costs[1][0].seconds:.1f}x)"
        for stage, (ours, theirs), aim in zip(["first", "no-op"], costs, work.targets, strict=True):
            ratios[work.name] = theirs.seconds / ours.seconds
            row(work.name, stage, ours, theirs, f"{ratios[work.name]:.0f}x", f"{aim}x", peer * (stage == "no-op"))
    return ratios


def python_module(args: argparse.Namespace, scratch: Path) -> None:
    """Calls a tree's own Python module, which has been synced."""
    # Saltern trusts its interpreter only in folders that no other user can change.
    code = shutil.copy(args.python, scratch)
    entry = {"digest": f"sha256:{hashlib.sha256(PYTHON_MODULE.encode()).hexdigest()}", **PYTHON_GRANT}
    files = {
        "states/_modules/webhost.py": PYTHON_MODULE,
        "conf/minion.d/python.conf": json.dumps({"python_interpreter": code}),
        "conf/policy.d/webhost.yaml": json.dumps({"modules": {"_modules/webhost.py": entry}}),
    }

    def measure(program: list[str], runs: int) -> tuple[Cost, object]:
        minion = Minion(scratch / "minion", program, files)
        minion.call("saltutil.sync_modules")
        return median(runs, lambda: minion.call("webhost.summary", "/etc/os-release")), minion.results()

    (ours, our_value), (theirs, their_value) = measure(args.saltern, OUR_RUNS), measure([args.salt], SALT_RUNS)
    if our_value != their_value:
        sys.exit(f"the Python module gave {our_value}, where Salt has {their_value}")
    table("Work", "Saltern", "Salt", "Ratio", "Aim")
    row("A Python module", ours, theirs, f"{theirs.seconds / ours.seconds:.0f}x", "10x")


def plans(program: list[str], scratch: Path) -> None:
    """A plan should take at most twice the time of the run that it plans."""
    minion = Minion(scratch / "minion", program, {"states/main.sls": FILES % 1000})

    def changes() -> object:
        results = json.loads((minion.folder / "out.json").read_text())["local"]
        return {key: state["changes"] for key, state in results.items()}

    def measure(function: str, is_first: bool) -> tuple[Cost, object]:
        def once() -> Cost:
            if is_first:
                minion.reset()
            return minion.call(function, "main")

        return median(OUR_RUNS, once), changes()

    table("A plan of 1,000 files", "Plan", "Real run", "Ratio", "Aim")
    for stage in ["first", "no-op"]:
        (plan, planned), (real, done) = (measure(name, stage == "first") for name in ["state.plan", "state.apply"])
        if planned != done:
            sys.exit(f"the plan of the {stage} run has other changes than that run")
        row(stage, plan, real, f"{plan.seconds / real.seconds:.1f}x", "2x")


def large_file(program: list[str], scratch: Path) -> None:
    sls = "{{ pillar.root }}/copy: {file.managed: [source: salt://large]}"
    minion = Minion(scratch / "minion", program, {"states/main.sls": sls})
    with (minion.folder / "states/large").open("wb") as large:
        large.truncate(2 << 30)
    table("A file of 2 GiB", "Saltern")
    # The second run compares the two files, and keeps the answer if they are two seconds old.
    for stage in ["first", "second", "no-op"]:
        time.sleep(2)
        row(stage, minion.call("state.apply", "main"))


def formulas(args: argparse.Namespace, scratch: Path) -> None:
    rows = csv.DictReader((Path(__file__).parent.parent / "formulas.tsv").read_text().splitlines(), delimiter="\t")

    def compile_with(formula: dict[str, str], program: list[str], runs: int) -> tuple[float, int]:
        checkout = args.formulas / formula["repo"].replace("/", "+")
        names = [path for path in formula["pillar"].split(",") if path != "-"]
        files = {f"pillar/p{n}.sls": (checkout / path).read_text() for n, path in enumerate(names)}
        files["pillar/top.sls"] = json.dumps({"base": {"*": [f"p{n}" for n in range(len(names))]}})
        states = checkout / "salt" if (checkout / "salt/top.sls").exists() else checkout
        minion = Minion(scratch / "minion", ["unshare", "-n", *program], files, states)
        cost = median(runs, lambda: minion.call("state.show_low_sls", formula["sls"]))
        return cost.seconds, len(json.loads((minion.folder / "out.json").read_text())["local"])

    times = []
    for formula in (formula for formula in rows if formula["salt"] == "3008"):
        ours, our_states = compile_with(formula, args.saltern, 3)
        theirs, their_states = compile_with(formula, [args.salt], 1)
        if our_states != their_states:
            sys.exit(f"{formula['repo']}: {our_states} states, where Salt has {their_states}")
        times.append((ours * 1000, theirs * 1000, theirs / ours))
    ours, theirs, ratio = (statistics.median(column) for column in zip(*times, strict=True))
    table("Formulas compiled", "Saltern, median", "Salt, median", "Median ratio", "Least ratio")
    row(len(times), f"{ours:.0f} ms", f"{theirs:,.0f} ms", f"{ratio:.0f}x", f"{min(t[2] for t in times):.0f}x")


def chart(ratios: dict[str, float]) -> str:
    scale, height = 380 / max(ratios.values()), 40 + 28 * len(ratios)
    bars = "".join(
        f'<text x="180" y="{51 + 28 * n}" text-anchor="end">{name}</text>'
        f'<rect x="190" y="{36 + 28 * n}" width="{ratio * scale:.0f}" height="20" fill="#2a7ab0"/>'
        f'<text x="{196 + ratio * scale:.0f}" y="{51 + 28 * n}">{ratio:.0f}x</text>\n'
        for n, (name, ratio) in enumerate(ratios.items())
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="630" height="{height}" font-family="sans-serif" '
        f'font-size="14">\n<rect width="630" height="{height}" fill="white"/>\n'
        '<text x="10" y="20" font-weight="bold">Times quicker than salt-call, on a run that changes nothing</text>\n'
        f"{bars}</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("saltern", type=lambda path: [path, "call"])
    parser.add_argument("salt")
    parser.add_argument("--cfengine", type=Path)
    parser.add_argument("--formulas", type=Path)
    parser.add_argument("--python", type=Path)
    parser.add_argument("--tarball", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--only", default="", help="only the rows whose names contain this, and no chart")
    args = parser.parse_args()
    # Not /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        ratios = workloads(args, Path(folder))
        if args.chart and not args.only:
            args.chart.write_text(chart(ratios))
        if args.python and args.only in "A Python module":
            python_module(args, Path(folder))
        if os.geteuid() == 0 and args.only in "A plan":
            plans(args.saltern, Path(folder))
        if args.only in scaling.NAME:
            scaling.scaling(args.saltern, Path(folder))
        if args.only in "A file of 2 GiB":
            large_file(args.saltern, Path(folder))
        from_a_master(args.saltern, [args.salt], args.only, Path(folder))
        if args.tarball and args.only in unpacking.NAME:
            unpacking.unpacking(args.saltern, args.tarball, Path(folder))
        if args.formulas and args.only in "Formulas compiled":
            formulas(args, Path(folder))
        if args.formulas and args.only in real_formula.NAME:
            real_formula.applied_formula(Path(args.saltern[0]), args.formulas, Path(folder))


if __name__ == "__main__":
    main()
