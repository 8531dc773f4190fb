"""`file.patch` with what diff and git write, judged by GNU patch."""

import shutil

from rig import State, describe, main, run, same

# Lines that repeat, or that look like a diff's own.
COMMON = ["", "}", "\treturn 0;", "-- a", "++ b", "@@ -1 +1 @@", "\\ slash", "caf\udce9 ", "form\ffeed"]


def fresh(sample, count):
    return [
        f"line {sample.randrange(10**6)}" + sample.choice(["", "", "\n" + sample.choice(COMMON)]) for _ in range(count)
    ]


def changed(sample, lines):
    lines = list(lines)
    for _ in range(sample.randint(1, 3)):
        at = sample.randint(0, len(lines))
        removed = sample.randint(0, 2) if at < len(lines) > 6 else 0
        lines[at : at + removed] = fresh(sample, sample.randint(0 if removed else 1, 2))
    return lines


def store(path, lines, ending="\n", is_ended=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(lines) + "\n" * is_ended
    path.write_bytes(text.replace("\n", ending).encode(errors="surrogateescape"))


def one_file(sample):
    """The file is the one that the diff was made from, or has grown since, or has lost what the diff changes."""
    folder, ending = sample.folder, sample.choice(["\n", "\n", "\n", "\r\n"])
    old, is_ended = fresh(sample, sample.randint(8, 30)), sample.chance(0.8)
    store(folder / "old", old, ending, is_ended)
    store(folder / "new", changed(sample, old), ending, sample.chance(0.8))
    context = sample.choice(["-u", "-u", "-U2", "-U5", "-up", "-c"])
    diff = run("diff", context, "old", "new", cwd=folder, codes=(1,))
    (folder / "diff").write_bytes(diff.encode(errors="surrogateescape"))
    # Fuzz leaves nothing of two lines of context, so such a diff fits any file.
    drift = sample.choice(["none", "none", "grown", "grown", "grown" if context == "-U2" else "other"])
    if drift == "grown":
        at = sample.randint(0, len(old) - 1)
        old[at:at] = fresh(sample, sample.randint(1, 4))
    elif drift == "other":
        old = fresh(sample, 10)
    store(folder / "ours", old, ending, is_ended)
    shutil.copy(folder / "ours", folder / "theirs")
    output = run("patch", "--binary", "--forward", "--batch", "-r-", "theirs", "diff", cwd=folder, codes=(0, 1))
    refused = "FAILED" in output or "ignored" in output
    yield State("file.patch", folder / "ours", source=folder / "diff", refused=refused)
    if not refused:
        same(describe(folder / "ours"), describe(folder / "theirs"))


def tree(sample):
    def files(top):
        return {str(path.relative_to(top)): describe(path) for path in top.rglob("*") if path.is_file()}

    folder = sample.folder
    names = sample.some(["main.c", "lib/util.c", "two words.txt", "café.txt", "deep/er/file"], 2, 4)
    for name in names:
        lines = fresh(sample, sample.randint(8, 20))
        fate = (
            "changed" if name == names[0] else sample.choice(["changed", "added", "removed", "renamed", "executable"])
        )
        if fate != "added":
            store(folder / "a" / name, lines)
        if fate != "removed":
            new = folder / "b" / (name + ".new" * (fate == "renamed"))
            store(new, changed(sample, lines), is_ended=sample.chance(0.8))
            new.chmod(0o755 if fate == "executable" else 0o644)
    command = ["diff", "-ruN", "a", "b"]
    if sample.chance(0.5):
        git = ["git", "--git-dir", folder / "git", "-c", "user.name=a", "-c", "user.email=a@example.test"]
        run("git", "init", "--bare", folder / "git")
        for side in "ab":
            run(*git, "--work-tree=.", "add", "-A", cwd=folder / side)
            run(*git, "--work-tree=.", "commit", "-m", side, cwd=folder / side)
        command = [*git, *sample.choice([["diff", "HEAD^", "HEAD"], ["format-patch", "-1", "--stdout"]])]
    (folder / "diff").write_bytes(run(*command, cwd=folder, codes=(0, 1)).encode(errors="surrogateescape"))
    for copy in "ours", "theirs":
        shutil.copytree(folder / "a", folder / copy)
    run("patch", "-p1", "--batch", "-i", "../diff", cwd=folder / "theirs")
    sample.watched = [folder / "diff", folder / "ours"]
    yield State("file.patch", folder / "ours", source=folder / "diff", strip=1)
    same(files(folder / "ours"), files(folder / "theirs"))


main(one_file, one_file, one_file, tree, count=100)
