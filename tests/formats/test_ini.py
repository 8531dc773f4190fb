"""The `ini` states on Python's, git's and MySQL's files, judged by configparser and `git config`."""

import configparser

from rig import State, main, run, same, text_of

KEYS = ["port", "host", "user", "log-level", "deps", "timeout", "portal", "path"]
VALUES = ["1", "0640", "on", "/srv/a b", "http://h.test/?a=1&b=2", "café", "a,b", "100%", "[x]"]
FILLERS = ["", "", "# a note", "; port = 9", "#host = old", "  # indented", "# [old]", "# caf\udce9"]


def layout(sample, sections, option, headers=("[{}]",)):
    """Sections, of which some repeat, as do some of their options."""
    lines = sample.some(FILLERS, 0, 2)
    for section in sample.some(sections, 1, 3) + sample.some(sections, 0, 1):
        lines.append(sample.choice(headers).format(section))
        for key in sample.some(KEYS, 0, 5) + sample.some(KEYS, 0, 1):
            lines += [option(key), *sample.some(FILLERS, 0, 1)]
    return lines


def assignment(sample, key):
    return key + sample.choice([" = ", " = ", "=", "\t= ", "   =  "]) + sample.choice(VALUES)


def edit(sample, path, sections, read, values=VALUES):
    """Makes one edit of a file that `read` turns into {(section, key): value}."""
    expected = read(path)
    section, keys = sample.choice(sections), sample.some(KEYS, 1, 3)
    wanted = {key: sample.choice(values) for key in keys}
    others = {place: value for place, value in expected.items() if place[0] != section}
    action = sample.choice(["set", "set", "set", "remove", "remove", "drop", "add", "strict"])
    if action == "set":
        yield State("ini.options_present", path, sections={section: wanted})
        expected |= {(section, key): value for key, value in wanted.items()}
    elif action == "strict":
        yield State("ini.options_present", path, sections={section: wanted}, strict=True)
        expected = {(section, key): value for key, value in wanted.items()}
    elif action == "remove":
        yield State("ini.options_absent", path, sections={section: keys})
        expected = others | {place: value for place, value in expected.items() if place[1] not in keys}
    elif action == "drop":
        yield State("ini.sections_absent", path, sections=[section])
        expected = others
    else:
        yield State("ini.sections_present", path, sections=[section])
        assert f"[{section}]" in text_of(path)
    same(read(path), expected)


def parsed(text, **options):
    parser = configparser.RawConfigParser(strict=False, default_section="none", **options)
    parser.read_string(text)
    return {(section, key): value for section in parser.sections() for key, value in parser.items(section)}


def python(sample):
    def option(key):
        if sample.chance(0.6):
            return assignment(sample, key) + sample.choice(["", "", " "])
        if sample.chance(0.2):
            return sample.choice([f"{key} =", f"other-{key}: colon"])
        # Below a value on the first line, `port = 1` would be an option in git's dialect.
        first = sample.choice(["", "", " first"])
        more = ["pytest>=7", "two words", "http://h.test/?k=v", "--flag=1"] + ([] if first else ["port = 1", "A=b"])
        indent, gap = sample.choice(["  ", "    ", "\t"]), sample.choice(["\n", "\n", "\n\n", "\n# why\n"])
        return f"{key} ={first}\n" + gap.join(indent + line for line in sample.some(more, 1, 3))

    sections = ["DEFAULT", "main", "tool:pytest", "app.db", "two words"]
    path = sample.write("setup.cfg", layout(sample, sections, option))
    yield from edit(sample, path, sections, lambda path: parsed(text_of(path)))


def git(sample):
    def option(key):
        indent = sample.choice(["\t", "\t", "\t", "", "  ", "        "])
        rare = [key, f"{key} = 1 ; why", f'{key} = "a # b"', f"{key} = one \\\n\t\ttwo"]
        return indent + (sample.choice(rare) if sample.chance(0.25) else assignment(sample, key))

    def read(path):
        found = {}
        for entry in run("git", "config", "-f", path, "--list", "-z").split("\0")[:-1]:
            name, has_value, value = entry.partition("\n")
            section, key = name.rsplit(".", 1)
            kind, _, subsection = section.partition(".")
            found[f'{kind} "{subsection}"' if subsection else kind, key] = value if has_value else None
        return found

    sections = ["core", "receive", 'remote "origin"', 'branch "a/b"']
    path = sample.write("config", layout(sample, sections, option, ["[{}]", "[{}]", "[{}] # why", " [{}]"]))
    yield from edit(sample, path, sections, read, [*VALUES, None])


def mysql(sample):
    def option(key):
        return sample.choice([key, f"{key}  # why", f"{key} =", f"{key}\t\t= 16M # why", assignment(sample, key)])

    def read(path):
        lines = [line.strip() for line in text_of(path).split("\n")]
        same([line for line in lines if line.startswith("!")], includes)
        text = "\n".join(line for line in lines if not line.startswith("!"))
        return parsed(text, allow_no_value=True, inline_comment_prefixes=["#"])

    sections = ["client", "mysqld", "mysqld_safe", "mariadb-10.11"]
    includes = sample.some(["!includedir /etc/mysql/conf.d/", "!include /etc/mysql/more.cnf"], 0, 2)
    path = sample.write("my.cnf", layout(sample, sections, option, ["[{}]", "[{}] # why"]) + includes)
    yield from edit(sample, path, sections, read, [*VALUES, None])


main(python, git, mysql, count=150)
