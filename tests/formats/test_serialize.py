"""`file.serialize` with `merge_if_exists`, judged by PyYAML, json, tomllib and configparser."""

import configparser
import json
import tomllib

import yaml
from rig import State, main, same, text_of

KEYS = ["name", "port", "mode", "tags", "limits", "level", "when"]
NEW = [1, -7, 2.5, True, "text", "0400", "yes", "1e3", "12:30", "2024-01-02", "", "a: b # c", "é😀", "a\nb\n", [1, "x"]]
YAML = [
    *["0400", "0o17", "0x1F", "0b101", "1_000", "089", "-0", "+5", "12345678901234567890123", "1:30", "1.0"],
    *["1.10", "1e3", "1.0e+3", "1.5e-9", ".inf", ".nan"],
    *["yes", "No", "on", "OFF", "y", "~", "null", "2024-01-02", "2024-01-02T03:04:05Z", "'0400'", "'yes'"],
    *["'1:30'", "'2024-01-02'", "'~'", "''", "[]", "{}", "é😀"],
    *["", "plain words # why", '"a\\tb\\u00e9"', "'it''s'", "[1, two, {a: 010}]", "!!str 5", "!!binary /w=="],
    *["|\n  one\n   two", ">-\n  one\n  two", "\n- a\n- b: 1\n  c: 2", "{1: a, 2.5: b, no: c, ~: d}", "'{{ x }}'"],
]
JSON = [
    *["0", "-0.0", "1.0", "1e3", "1E-7", "0.1", "1e22", "9007199254740993", "18446744073709551616"],
    *["-12345678901234567890123"],
    *["0.30000000000000004", "2.2250738585072014e-308", "true", "null", "[]", "{}", "[1,[2.0,{}]]"],
    *['"\\ud83d\\ude00"', '"é"', '"a\\/b\\n\\u0000"', '"0400"', '{"": 1, "1": 2}', '{"a": 1, "a": 2}'],
]
TOML = [
    *["0o400", "0xff", "0b11", "1_000", "9223372036854775807", "1.0", "1e3", "-0.0", "inf", "nan", "true", "[]"],
    *["{}", "'C:\\dir'", '"\\u00e9"'],
    *["1979-05-27T07:32:00Z", "1979-05-27T07:32:00.5-07:00", "1979-05-27T07:32:00", "1979-05-27", "07:32:00"],
    *["'1979-05-27'"],
    *['"""\none\ntwo"""', "[\n  1, # why\n  'two',\n]", "{ a = 1, b.c = 2 }", "[{ a = 1 }, { a = 2 }]", "1 # why"],
]


def merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def flat(value, path=()):
    """Each leaf by its path, as text, so that 1, 1.0 and True differ and NaN is itself."""
    if not value or not isinstance(value, (dict, list)):
        return {path: repr(value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in flat(item, (*path, repr(key))).items()}


def merge(sample, serializer, lines, read, dataset=None):
    if dataset is None:
        dataset = {key: sample.choice(NEW) for key in sample.some(KEYS, 1, 2)}
        dataset = sample.choice([dataset, {"server": dataset}, {"new": {"deep": dataset}}])
    path = sample.write("file", lines)
    before = read(text_of(path))
    yield State("file.serialize", path, serializer=serializer, dataset=dataset, merge_if_exists=True)
    same(flat(read(text_of(path))), flat(merged(before, dataset)))


def pairs(sample, form, values):
    return [form.format(key, sample.choice(values)) for key in sample.some(KEYS, 1, 4)]


def in_yaml(sample):
    lines = sample.some(["---", "# a note"], 0, 2) + pairs(sample, "{}: {}", YAML) + ["server: &base"]
    lines += ["  " + pair.replace("\n", "\n  ") for pair in pairs(sample, "{}: {}", YAML)]
    lines += sample.some(["copy: *base", "child:\n  <<: *base\n  port: 1", "on: push", "404: page", ""], 0, 2)
    yield from merge(sample, "yaml", lines, yaml.safe_load)


def in_json(sample):
    server = '"server": {' + ",".join(pairs(sample, '"{}":{}', JSON)) + "}"
    members = sample.choice([", ", ",\n\t", ",\n  "]).join([*pairs(sample, '"{}": {}', JSON), server])
    yield from merge(sample, "json", ["{", members, "}"], json.loads)


def in_toml(sample):
    lines = ["# a note", *pairs(sample, "{} = {}", TOML), *sample.some(['"a.b" = 1', "dotted.key = 2"], 0, 2)]
    for header in sample.some(["[server]", "[server.tls]", "[[bin]]", "[[bin]]", '[target."cfg(unix)"]'], 1, 4):
        lines += ["", header, *pairs(sample, "\t{}={}", TOML)]
    yield from merge(sample, "toml", lines, tomllib.loads)


def in_configparser(sample):
    def read(text):
        """DEFAULT is read as any other section, so that what it holds cannot move into the others."""
        parser = configparser.RawConfigParser(default_section="none")
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}

    values = ["1", "0400", "yes", "", "a = b", "one\n\ttwo", "\n  a\n\n  b", "%(base)s/log", "100%%", "a ; b", "é"]
    sections, lines = ["DEFAULT", "server", "two words"], ["; a note"]
    for section in sample.some(sections, 1, 3):
        form = sample.choice(["{} = {}", "{}={}", "{}: {}"])
        lines += [f"[{section}]", "base = /srv", *pairs(sample, form, values), ""]
    dataset = {sample.choice(sections): {key: sample.choice(["2", "a b", "x\ny"]) for key in sample.some(KEYS, 1, 2)}}
    yield from merge(sample, "configparser", lines, read, dataset)


main(in_yaml, in_json, in_yaml, in_toml, in_configparser, count=150)
