"""Runs many generated samples of one format in one state run.

A sample is a generator function. It writes files, yields one `State`, and then asserts what the format's reader
makes of the files. The rig checks that the state succeeded, and that a second run changed nothing.
"""

import json
import os
import random
import stat
import subprocess
import sys
import traceback
from pathlib import Path

ROOT = Path.cwd()


class State:
    """A state function and its arguments. One that is `refused` must fail, and change nothing."""

    def __init__(self, function, name, refused=False, **arguments):
        self.refused = refused
        arguments = {"name": str(name), **arguments}
        self.body = {function: [{key: value} for key, value in arguments.items()]}


class Sample(random.Random):
    """The dice and the folder of one sample. Its name is its seed, and is fit for a user or a host."""

    def __init__(self, name):
        super().__init__(name)
        self.name = name
        self.folder = ROOT / name
        self.folder.mkdir()
        self.watched = [self.folder]

    def chance(self, share):
        return self.random() < share

    def some(self, items, least, most):
        items = list(items)
        return self.sample(items, self.randint(least, min(most, len(items))))

    def write(self, path, lines, crlf=True):
        """Writes lines, at times with CRLF or without a final newline."""
        text = "\n".join(lines) + ("\n" if lines and self.chance(0.75) else "")
        if crlf and self.chance(0.2):
            text = text.replace("\n", "\r\n")
        path = self.folder / path
        path.write_bytes(text.encode(errors="surrogateescape"))
        if self.folder not in path.parents:
            self.watched.append(path)
        return path

    def files(self):
        paths = (path for top in self.watched for path in (top, *top.rglob("*")))
        return {str(path): describe(path) for path in paths if os.path.lexists(path)}


def describe(path):
    """A file's kind and mode, and its bytes or its target."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return "link", os.readlink(path)
    return stat.filemode(mode), path.read_bytes() if stat.S_ISREG(mode) else None


def text_of(path):
    return path.read_text(errors="surrogateescape") if path.exists() else ""


def run(*command, codes=(0,), **options):
    """The output of a command, which must exit with one of `codes`."""
    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode in codes, f"{command} exited with {done.returncode}: {done.stderr}"
    return done.stdout.decode(errors="surrogateescape")


def same(got, expected):
    if got != expected and isinstance(got, dict) and isinstance(expected, dict):
        keys = [key for key in {**got, **expected} if got.get(key, ...) != expected.get(key, ...)]
        got, expected = ({key: side[key] for key in keys if key in side} for side in (got, expected))
    elif got != expected and isinstance(got, set):
        got, expected = got - expected, expected - got
    assert got == expected, f"\n  got      {got!r:.1500}\n  expected {expected!r:.1500}"


def apply():
    command = [os.environ["SALTERN"], "call", "--local", "-c", "../conf", "--out=json", "state.apply", "main"]
    results = json.loads(run(*command, codes=(0, 1, 2)))["local"]
    assert isinstance(results, dict), results
    return {result["__id__"]: result for result in results.values()}


def shown(title, files):
    texts = {path: body for path, (_, body) in files.items() if isinstance(body, bytes) and b"\0" not in body}
    return "".join(f"{title} {path}: {body!r:.1500}\n" for path, body in list(texts.items())[:4])


def faults(kinds, count, seed):
    """The kind of each sample of one seed that went wrong, and a report on it."""
    samples = {}
    for number in range(count):
        kind = kinds[number % len(kinds)]
        sample = Sample(f"s{seed}n{number}")
        steps = kind(sample)
        state = next(steps)
        samples[sample.name] = sample, kind.__name__, steps, state, sample.files()
    states = {name: state.body for name, (*_, state, _) in samples.items()}
    (ROOT / "../states/main.sls").write_text("#!json\n" + json.dumps(states, default=str))
    first = apply()
    between = {name: sample.files() for name, (sample, *_) in samples.items()}
    second = apply()
    for name, (sample, kind, steps, state, before) in samples.items():
        try:
            for result in first[name], second[name]:
                assert result["result"] is not state.refused, result["comment"]
            if state.refused:
                same(between[name], before)
            assert not second[name]["changes"], f"the second run changed {second[name]['changes']}"
            same(sample.files(), between[name])
            next(steps, None)
        except Exception:  # noqa: BLE001 A reader may refuse a file with any error.
            why = traceback.format_exc(limit=-2)
            after = {path: file for path, file in between[name].items() if before.get(path) != file}
            yield kind, f"=== {name} {kind}: {state.body}\n{shown('before', before)}{shown('after', after)}{why}"


def main(*kinds, count, prepare=lambda: None):
    """Tries `count` samples for each seed, taking the `kinds` in turn. `prepare` runs before each seed."""
    reports = {}
    seeds = int(os.environ.get("SALTERN_TEST_SEEDS", "1"))
    for seed in range(seeds):
        prepare()
        for kind, report in faults(kinds, count, seed):
            reports.setdefault(kind, []).append(report)
    for of_a_kind in reports.values():
        print(*sorted(of_a_kind, key=len)[:8], sep="\n")
    print(f"{sum(map(len, reports.values()))} of {count * seeds} samples went wrong")
    sys.exit(bool(reports))
