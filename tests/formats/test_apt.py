"""The `pkgrepo` states on apt's sources in both forms, judged by `apt-get indextargets`.

The samples share /etc/apt, so each has hosts and files of its own.
"""

import itertools
import shutil
import tempfile
from pathlib import Path

from rig import State, main, run, same, text_of

MAIN, PARTS = Path("/etc/apt/sources.list"), Path("/etc/apt/sources.list.d")
TYPES, SUITES, COMPONENTS = ["deb", "deb-src"], ["stable", "stable-updates"], ["main", "contrib", "non-free"]
KEYRING, NEW_KEYRING = "/usr/share/keyrings/old.gpg", "/usr/share/keyrings/new.gpg"


def prepare():
    shutil.rmtree(PARTS)
    PARTS.mkdir()
    MAIN.write_text("")
    # `pkgrepo.absent` always runs `apt-get update`, which must find nothing to fetch.
    Path("/etc/apt/apt.conf.d/99test").write_text('Dir::Etc { SourceList "/dev/null"; SourceParts "/dev/null"; };\n')


def uris(sample):
    return [f"http://{sample.name}.invalid/{path}" for path in ["debian", "debian-security"]]


def targets(sample, probe=""):
    """The type, URI, suite, component and architecture of each index that apt would fetch."""
    with tempfile.TemporaryDirectory() as parts:
        for path in PARTS.glob(f"{sample.name}-*"):
            shutil.copy(path, parts)
        own = [line for line in text_of(MAIN).splitlines() if f"//{sample.name}." in line]
        Path(parts, "main.list").write_text("\n".join([*own, probe, ""]))
        settings = [f"Dir::Etc::SourceParts={parts}", "APT::Architecture=amd64", "APT::Architectures=amd64"]
        # Without the machine's packages, apt starts quickly.
        settings += ["Dir::State::status=/dev/null", f"Dir::State::lists={parts}", "Dir::Bin::dpkg=/bin/true"]
        fields = "$(CREATED_BY) $(TARGET_OF) $(SITE) $(RELEASE) $(COMPONENT) $(ARCHITECTURE)"
        options = [f"-o{setting}" for setting in settings]
        lines = run("apt-get", "indextargets", "--no-release-info", "--format", fields, *options).splitlines()
    rows = (line.split() for line in lines)
    return {tuple(row[1:]) for row in rows if row[0] in ("Packages", "Sources") and row[-1] != "all"}


def indexes(types, uris, suites, components):
    rows = itertools.product(types, uris, suites, components)
    return {(*row, "amd64" if row[0] == "deb" else "$(ARCHITECTURE)") for row in rows}


def one_line(sample, uri, keyring):
    lines = sample.some(["# See sources.list(5).", "", "# deb cdrom:[Debian GNU/Linux 12]/ stable main"], 0, 2)
    for _ in range(sample.randint(1, 4)):
        options = [f"signed-by={keyring}"] * bool(keyring) + sample.some(["arch=amd64,i386", "lang=en"], 0, 1)
        options = [sample.choice(["[{}]", "[ {} ]"]).format(" ".join(options))] * bool(options)
        words = [sample.choice(TYPES), *options, uri + sample.choice(["", "/"]), sample.choice(SUITES)]
        line = sample.choice([" ", " ", "\t", "  "]).join(words + sample.some(COMPONENTS, 1, 3))
        lines.append(sample.choice(["", "", "", " ", "# ", "#"]) + line + sample.choice(["", "", " ", " # why"]))
    return lines


def deb822(sample, uri, keyring):
    lines = []
    for _ in range(sample.randint(1, 2)):
        fields = {"Types": sample.some(TYPES, 1, 2), "URIs": [uri], "Suites": sample.some(SUITES, 1, 2)}
        fields["URIs"] += sample.some([uri + "-mirror"], 0, 1)
        fields["Components"] = sample.some(COMPONENTS, 1, 3)
        fields |= {"Signed-By": [keyring]} if keyring else {}
        fields |= sample.choice([{}, {}, {"Enabled": ["no"]}, {"Architectures": ["amd64", "i386"]}, {"X-Name": ["a"]}])
        for name, words in sample.sample(list(fields.items()), len(fields)):
            value = sample.choice([" ", " ", " ", "\n ", "\t"]).join(words)
            lines.append(sample.choice([name, name, name.lower()]) + sample.choice([": ", ": ", ":\t"]) + value)
            lines += ["# a note"] * sample.chance(0.15)
        lines += [""] * sample.randint(1, 2)
    return lines[:-1]


def scene(sample):
    """Writes some files of sources. Returns the keyring of each URI."""
    keyrings = {uri: sample.choice(["", KEYRING]) for uri in uris(sample)}
    for number, uri in enumerate(uris(sample) + sample.some(uris(sample), 0, 1)):
        form, suffix = sample.choice([(one_line, "list"), (deb822, "sources")])
        sample.write(PARTS / f"{sample.name}-{number}.{suffix}", form(sample, uri, keyrings[uri]))
    return keyrings


def source(sample):
    """A source's line, with a place for options, and its indexes."""
    kind, uri, suite = sample.choice(TYPES), uris(sample)[0], sample.choice(SUITES)
    components = sample.some(COMPONENTS, 1, 2)
    return f"{kind} {{}}{uri} {suite} {' '.join(components)}", indexes([kind], [uri], [suite], components)


def check_keyring(sample, line, keyring):
    """apt reads one more source of a release only if it has the keyring that the others have."""
    if keyring:
        targets(sample, probe=line.format(f"[signed-by={keyring}] "))


def managed(sample):
    keyrings, (line, wanted) = scene(sample), source(sample)
    before, keyring = targets(sample), sample.choice(["", "", NEW_KEYRING])
    file = sample.choice([{}, {}, *({"file": PARTS / f"{sample.name}-own.{end}"} for end in ["list", "sources"])])
    sample.watched += file.values()
    yield State("pkgrepo.managed", line.format(f"[signed-by={keyring}] " * bool(keyring)), refresh=False, **file)
    after = targets(sample)
    # An entry that has more architectures has them for a new component too.
    same(
        {row for row in after if row in before or (*row[:4], "amd64") not in wanted or row[4] != "i386"},
        before | wanted,
    )
    check_keyring(sample, line, keyring)
    other = uris(sample)[1]
    check_keyring(sample, f"deb {{}}{other} stable main", keyrings[other])


def removed(sample):
    scene(sample)
    before, (line, unwanted) = targets(sample), source(sample)
    if sample.chance(0.6):
        yield State("pkgrepo.absent", line.format(""))
    else:
        yield State("pkgrepo.managed", line.format(""), enabled=False, refresh=False)
    same(targets(sample), {row for row in before if row[:4] not in {row[:4] for row in unwanted}})


def own_file(sample):
    """In a file that the state names, the source becomes the state's."""
    scene(sample)
    before, uri = targets(sample), f"http://{sample.name}.invalid/own"
    old = sample.some(COMPONENTS, 1, 3)
    forms = {
        "list": [f"deb\t{uri} stable {' '.join(old)} # why", f"deb {uri} other main"],
        "sources": ["Types: deb", f"URIs: {uri}", "Suites: stable other", f"Components: {' '.join(old)}"],
    }
    suffix, new = sample.choice(list(forms)), [old[0], *sample.some(["extra"], 0, 1)]
    path = sample.write(PARTS / f"{sample.name}-own.{suffix}", forms[suffix])
    before |= {row for row in targets(sample) if row[2] == "other"}
    yield State("pkgrepo.managed", f"deb {uri} stable {' '.join(new)}", file=path, refresh=False)
    same(targets(sample), before | indexes(["deb"], [uri], ["stable"], new))


def lists(sample):
    """`types`, `uris` and `suites` make a paragraph, or replace those of the one that is there."""
    scene(sample)
    before, path = targets(sample), PARTS / f"{sample.name}-own.sources"
    own = [f"http://{sample.name}.invalid/own{number}" for number in range(3)]

    def axes():
        return {
            "types": ["deb", *sample.some(TYPES[1:], 0, 1)],
            "uris": [own[0], *sample.some(own[1:], 0, 2)],
            "suites": ["stable", *sample.some(["testing", "sid"], 0, 2)],
        }

    sample.watched.append(path)
    if sample.chance(0.7):
        sample.write(
            path, [*(f"{name.title()}: {' '.join(words)}" for name, words in axes().items()), "Components: main"]
        )
    wanted = axes()
    yield State("pkgrepo.managed", f"deb {own[0]} stable main", file=path, refresh=False, **wanted)
    same(targets(sample), before | indexes(*wanted.values(), ["main"]))


main(managed, removed, managed, own_file, lists, count=60, prepare=prepare)
