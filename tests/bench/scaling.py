"""Ten times the work should take at most twelve times the time and the memory."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import Cost, Minion, median, row, table
from workloads import FILES

NAME = "Ten times the work"

CHAIN = """\
{%% for n in range(%d) %%}
step{{ n }}:
  test.succeed_without_changes:
    - comment: {{ pillar.settings['key' ~ n] }}
    - require: {{ ['step' ~ (n - 1), 'step' ~ n // 2] if n else [] }}
{%% endfor %%}
"""

GLOBS = """\
{%% for n in range(%d // 4) %%}
/app{{ n }}/a: test.nop
/app{{ n }}/b.{{ n }}.conf: test.nop
start{{ n }}: {test.nop: [require: [test: '/app{{ n }}/*']]}
check{{ n }}: {test.nop: [require: [test: '*.{{ n }}.conf']]}
{%% endfor %%}
"""

ACCUMULATORS = """\
{%% for n in range(%d) %%}
host{{ n }}:
  file.accumulated:
    - name: hosts
    - filename: {{ pillar.root }}/hosts
    - text: host{{ n }}.example
    - require_in: [file: {{ pillar.root }}/hosts]
{%% endfor %%}
{{ pillar.root }}/hosts: {file.managed: [source: salt://hosts.jinja, template: jinja]}
"""

SECRETS = """\
{% for name, user in pillar.users.items() %}
{{ pillar.root }}/{{ name }}: {file.managed: [contents: 'password = {{ user.password }}', mode: '0600']}
{% endfor %}
"""

EDITS = {
    "file.append": "[name: PATH, text: 'key{{ n }}=value']",
    "file.replace": "[name: PATH, pattern: '^key{{ n }}=.*', repl: 'key{{ n }}=value', append_if_not_found: true]",
    "file.keyvalue": "[name: PATH, key: key{{ n }}, value: value, append_if_not_found: true]",
    "ini.options_present": "[name: PATH, sections: {main: {key{{ n }}: value } }]",
}

CONTEXT = """\
{%% for n in range(%d) %%}
{{ pillar.root }}/file{{ n }}:
  file.managed:
    - source: salt://one.jinja
    - template: jinja
    - context: {{ {'settings': pillar.settings} | json }}
{%% endfor %%}
"""

MERGE = """\
{{ pillar.root }}/data.json: {file.serialize: [serializer: json, merge_if_exists: true, dataset: {added: 1}]}
"""


def tree(sls: str, pillar: object = None, **sources: str) -> dict[str, str]:
    files = {f"states/{name}.jinja": text for name, text in sources.items()} | {"states/main.sls": sls}
    if pillar:
        files |= {"pillar/top.sls": "base: {'*': [data, more]}", "pillar/more.sls": json.dumps(pillar)}
    return files


def settings(count: int) -> object:
    return {"settings": {f"key{n}": f"the value of the setting {n}" for n in range(count)}}


def secrets(count: int) -> dict[str, str]:
    return tree(SECRETS, {"users": {f"user{n}": {"password": os.urandom(12).hex()} for n in range(count)}})


def contexts(count: int) -> dict[str, str]:
    return tree(CONTEXT % count, settings(2000), one="{{ settings.key1 }}")


def edits(function: str, count: int) -> dict[str, str]:
    arguments = EDITS[function].replace("PATH", "{{ pillar.root }}/one")
    loop = f"{{% for n in range({count}) %}}\nedit{{{{ n }}}}: {{{function}: {arguments}}}\n{{% endfor %}}\n"
    return tree("{{ pillar.root }}/one: {file.managed: [replace: false]}\n" + loop)


def large_json(minion: Minion, count: int) -> None:
    records = {f"record{n}": {"name": f"name{n}", "port": n, "tags": ["a", "b"]} for n in range(count)}
    (minion.root / "data.json").write_text(json.dumps(records, indent=2))


def old_jobs(minion: Minion, count: int) -> None:
    """Copies the record of one real job."""
    minion.call("file.touch", str(minion.root / "old"))
    [record] = minion.folder.glob("run/**/journal/*.jsonl")
    text, jid = record.read_text(), int(record.stem)
    for earlier in range(jid - count, jid):
        record.with_stem(str(earlier)).write_text(text.replace(str(jid), str(earlier)))
    # The next job then counts them.
    record.with_name("tally").unlink()
    minion.call("file.touch", str(minion.root / "new"))


@dataclass(frozen=True)
class Case:
    """Work of any size, and the smaller of the two sizes that are timed."""

    name: str
    size: int
    files: Callable[[int], dict[str, str]]
    prepare: Callable[[Minion, int], None] = lambda _minion, _count: None


CASES = [
    Case("Files", 1000, lambda count: tree(FILES % count)),
    Case("States with pillar and requisites", 1000, lambda count: tree(CHAIN % count, settings(count))),
    Case("States with glob requisites", 1000, lambda count: tree(GLOBS % count)),
    Case("Items of an accumulator", 300, lambda count: tree(ACCUMULATORS % count, hosts="{{ accumulator.hosts }}")),
    Case("Secrets, each in a file", 300, secrets),
    *(Case(f"Edits of one file with `{function}`", 100, partial(edits, function)) for function in EDITS),
    Case("States with a `context` of 85 KB", 30, contexts),
    Case("Records in a JSON file, for a merge", 6000, lambda _count: tree(MERGE), large_json),
    Case("Old jobs in the journal", 2000, lambda _count: tree(FILES % 1), old_jobs),
]


def costs(case: Case, count: int, program: list[str], folder: Path) -> list[Cost]:
    """Those of a first run, and of one that changes nothing."""
    minion = Minion(folder, program, case.files(count))

    def first() -> Cost:
        minion.reset()
        case.prepare(minion, count)
        os.sync()
        return minion.call("state.apply", "main")

    return [median(3, first), median(3, lambda: minion.call("state.apply", "main"))]


def scaling(program: list[str], scratch: Path) -> None:
    table(NAME, "Run", "Size", "Takes", "Ten times that", "Time", "Memory")
    for case in CASES:
        sizes = (costs(case, count, program, scratch / "minion") for count in [case.size, case.size * 10])
        for stage, small, large in zip(["first", "no-op"], *sizes, strict=True):
            ratios = f"{large.seconds / small.seconds:.1f}x", f"{large.mib / small.mib:.1f}x"
            row(case.name, stage, f"{case.size:,}", small, large, *ratios)
