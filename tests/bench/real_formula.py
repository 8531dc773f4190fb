"""The speed benchmark's row of a public formula that has nothing left to change."""

import json
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tools/formulas"))

from measure import alternate, outcomes, row, run, table
from roots import ENVIRONMENT, SALTERN, boot, load, paste_policy, set_up

FORMULA = "nginx-formula"
NAME = f"A real formula, {FORMULA}"


def applied_formula(saltern: Path, checkouts: Path, scratch: Path) -> None:
    """Each side has a throwaway root under systemd, in which it has applied the formula once."""
    formula = load(FORMULA, checkouts)
    salt, mounts, layer = set_up(FORMULA, formula, saltern.resolve())
    outputs, sides = [scratch / "ours.json", scratch / "theirs.json"], []
    with ExitStack() as roots:
        for program, output in zip([[SALTERN, "call"], salt], outputs, strict=True):
            root = roots.enter_context(boot(mounts, layer))
            if program != salt:
                paste_policy(root, formula)
            command = root.command(*program, "--local", "--out=json", "state.apply", formula.row["sls"])
            sides.append(partial(run, command, output, ENVIRONMENT))
            sides[-1]()
        ours, theirs = alternate(sides[0], sides[1])
    states = json.loads(outputs[0].read_text())["local"].values()
    if outcomes(outputs[0]) != outcomes(outputs[1]) or any(state["changes"] for state in states):
        sys.exit(f"{NAME}: a run changed something, or Saltern and Salt did different work")
    table("Work", "Run", "Saltern", "Salt", "Ratio")
    row(f"{NAME}: {len(states)} states", "no-op", ours, theirs, f"{theirs.seconds / ours.seconds:.0f}x")
