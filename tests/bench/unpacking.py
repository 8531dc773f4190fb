"""The speed benchmark's row of a large archive, beside GNU tar."""

import sys
from pathlib import Path

from measure import Cost, Minion, alternate, empty, row, run, table, tree

NAME = "glibc's source, unpacked"


def unpacking(saltern: list[str], tarball: Path, scratch: Path) -> None:
    """Compares processor time, since tar syncs nothing."""
    sls = f"{{{{ pillar.root }}}}: {{archive.extracted: [source: {tarball}]}}"
    minion, folder = Minion(scratch / "minion", saltern, {"states/main.sls": sls}), scratch / "tar"

    def extracted() -> Cost:
        minion.reset()
        return minion.call("state.apply", "main")

    def tar() -> Cost:
        empty(folder)
        return run(["tar", "-xf", str(tarball), "-C", str(folder)], scratch / "tar.out")

    ours, theirs = alternate(extracted, tar, rounds=5, turns=1)
    if tree(minion.root, True) != tree(folder, True):
        sys.exit(f"{NAME}: Saltern and tar made different files")
    table("Work", "Saltern", "GNU tar", "Saltern's processor time", "tar's", "Ratio", "Aim")
    times = [f"{cost.processor:.2f} s" for cost in (ours, theirs)]
    row(NAME, ours, theirs, *times, f"{ours.processor / theirs.processor:.1f}x", "at most 1.5x")
