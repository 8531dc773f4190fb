"""The `pkgrepo` states on dnf's `.repo` files, judged by configparser."""

import configparser
import shutil
from pathlib import Path

from rig import State, main, same, text_of

FOLDER = Path("/etc/yum.repos.d")
OPTIONS = {
    "enabled": ["0", "1"],
    "gpgcheck": ["0", "1"],
    "priority": ["10", "99"],
    "exclude": ["kernel* php*", "a,b"],
    "gpgkey": ["file:///etc/a", "file:///etc/a\n       file:///etc/b?v=1", "\n\tfile:///etc/c"],
    "metadata_expire": ["6h", "never"],
}


def prepare():
    """Makes the root count as one of Red Hat's."""
    Path("/etc/debian_version").unlink(missing_ok=True)
    Path("/etc/os-release").write_text('NAME="Rocky Linux"\nID=rocky\nID_LIKE="rhel fedora"\nVERSION_ID=9.4\n')
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()


def read(path):
    parser = configparser.RawConfigParser({"enabled": "1"}, strict=False)
    parser.read_string(text_of(path))
    return {(repo, key): value.split() for repo in parser.sections() for key, value in parser.items(repo)}


def edit(sample):
    repos, lines = [sample.name + tail for tail in ["", "-source", "-debug"]], sample.some(["# a note", ""], 0, 2)
    for repo in sample.some(repos, 1, 3):
        lines += [f"[{repo}]" + sample.choice(["", "", " ", " # why"]), "name=Stock $releasever - $basearch"]
        lines += [sample.choice(["baseurl=http://a.invalid/$basearch/", "metalink=http://a.invalid/m?repo=a&arch=b"])]
        for key in sample.some(OPTIONS, 0, 4) + sample.some(OPTIONS, 0, 1):
            lines.append(key + sample.choice(["=", "=", " = ", "\t=\t"]) + sample.choice(OPTIONS[key]))
            lines += sample.some(["", "#baseurl=http://old.invalid/", "; enabled=1", "# [old]"], 0, 1)
    path, repo = sample.write(FOLDER / f"{sample.name}.repo", lines), sample.choice(repos)
    expected = read(path)
    if sample.chance(0.3):
        yield State("pkgrepo.absent", repo)
        same(read(path), {place: value for place, value in expected.items() if place[0] != repo})
        return
    wanted = {key: sample.choice(OPTIONS[key]) for key in ["enabled", *sample.some(OPTIONS, 0, 3)]}
    wanted["baseurl"] = "http://b.invalid/$releasever/"
    yield State("pkgrepo.managed", repo, humanname="New", file=path, refresh=False, **wanted)
    # A repository has one way to say where it is.
    expected.pop((repo, "metalink"), None)
    same(read(path), expected | {(repo, key): value.split() for key, value in {"name": "New", **wanted}.items()})


main(edit, count=50, prepare=prepare)
