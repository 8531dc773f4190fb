"""Generates Jinja expressions and YAML scalars, and compares what Saltern and Salt make of them.

Run it with Salt's own Python, which renders every sample in this one process:

    generated.py SALTERN [--count N] [--seed N] [--show-lenient]

It fails if the two give different text, or if only Saltern fails and docs/differences does not say so.
"""

import argparse
import json
import logging
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import salt.renderers.yaml
import salt.utils.templates
from salt.exceptions import SaltRenderError

# For each type, the literals and the expressions that have it. `$S` stands for any string, and so on.
LITERALS = {
    "I": "0 ¦ 1 ¦ 2 ¦ 3 ¦ 7 ¦ 10 ¦ -1 ¦ -3 ¦ 255 ¦ 1024 ¦ 0x1f ¦ 1_000",
    "N": "0 ¦ 1 ¦ 2 ¦ 3 ¦ 5 ¦ 8 ¦ -1 ¦ -2",
    "F": "0.0 ¦ 0.5 ¦ 1.5 ¦ 2.5 ¦ -2.5 ¦ 0.1 ¦ 2.675 ¦ 1e3 ¦ 1e16 ¦ 1.5e-7 ¦ 100.0",
    "B": "true ¦ false ¦ True",
    "S": r"""'' ¦ ' ' ¦ 'a' ¦ 'b' ¦ ',' ¦ 'abc' ¦ 'Hello World' ¦ ' a b  c ' ¦ 'a,b,,c' ¦ 'a\nb\n' ¦ 'a\tb'
        ¦ '12' ¦ '-0.5' ¦ '007' ¦ 'yes' ¦ 'null' ¦ "it's" ¦ 'say "x"' ¦ 'é Ü ß' ¦ '東京' ¦ '/etc/a.d/b.conf'
        ¦ '<a&b>' ¦ 'a: b' ¦ '#x' ¦ 'foo_bar-baz' ¦ 'a\\b' ¦ '1.2.3'""",
    "L": """[] ¦ [1] ¦ [3, 1, 2] ¦ [1, 1, 0] ¦ ['b', 'A', 'a'] ¦ ['x', ''] ¦ [[1, 2], [3]] ¦ [0.5, 2]
        ¦ [none, true]""",
    "D": "{} ¦ {'a': 1} ¦ {'b': 2, 'a': [1]} ¦ {'a': {'b': 'c'}, 'B': none} ¦ {1: 'x', 0: 'y'}",
    "R": r"'a' ¦ '(\\w)(\\w)' ¦ '\\s+' ¦ '^.' ¦ '[a-c]*' ¦ '(\\d+)|b' ¦ '$' ¦ '\\b'",
}
EXPRESSIONS = {
    "I": """$I + $I ¦ $I - $I ¦ $I * $I ¦ $I // $I ¦ $I % $I ¦ $I ** 2 ¦ -$I ¦ $I|abs ¦ $A|int ¦ $S|int($I)
        ¦ $S|int(0, 16) ¦ $S|length ¦ $L|length ¦ $D|count ¦ $S.find($S) ¦ $S.rfind($S, $N) ¦ $S.count($S)
        ¦ $L.count($A) ¦ $L.index($I) ¦ $S|wordcount ¦ $B + $I ¦ [$I, $I]|sum ¦ [$I, $I]|max ¦ $I|round($N)""",
    "F": """$I / $I ¦ $F + $F ¦ $F * $I ¦ $F - $I ¦ $F // $F ¦ $F % $F ¦ $F ** $N ¦ $A|float ¦ $F|abs ¦ $F|round
        ¦ $F|round($N) ¦ $F|round(1, 'floor') ¦ $F|round(0, 'ceil') ¦ [$I, $F]|avg ¦ [$F, $I]|min ¦ $S|to_num""",
    "B": """$A == $A ¦ $A != $A ¦ $I < $F ¦ $S <= $S ¦ $L > $L ¦ $I < $I <= $I ¦ not $A ¦ $S in $S ¦ $A in $L
        ¦ $S not in $D ¦ $A is string ¦ $A is number ¦ $A is mapping ¦ $A is iterable ¦ $A is sequence
        ¦ $A is none ¦ $A is integer ¦ $A is float ¦ $A is boolean ¦ $I is odd ¦ $I is divisibleby($I)
        ¦ $S is lower ¦ $S is upper ¦ $S is match($R) ¦ $A|to_bool ¦ $A|is_list ¦ $A|is_iter
        ¦ $S.startswith($S) ¦ $S.endswith(($S, $S)) ¦ $S.isdigit() ¦ $S.isalpha() ¦ $S.isalnum()
        ¦ $S.isspace() ¦ $S.istitle() ¦ $L|exactly_one_true ¦ $D.a is defined ¦ $S|is_hex""",
    "S": """$S + $S ¦ $A ~ $A ¦ $S * $N ¦ $S[$N:] ¦ $S[$N:$N] ¦ $S[::$N] ¦ $A|string ¦ $S|upper ¦ $S|lower
        ¦ $S|title ¦ $S|capitalize ¦ $S|trim ¦ $S|trim($S) ¦ $S|center($N) ¦ $S|indent($N) ¦ $S|indent(2, $B, $B)
        ¦ $S|replace($S, $S) ¦ $S|replace($S, $S, $N) ¦ $S|truncate(8, $B, '..', $N|abs) ¦ $S|wordwrap(5)
        ¦ $S|reverse ¦ $L|join($S) ¦ $S|urlencode ¦ $D|urlencode ¦ $S|quote ¦ $S|regex_escape
        ¦ $S|regex_replace($R, '_') ¦ $S|base64_encode ¦ $S|md5 ¦ $I|filesizeformat ¦ $S|to_snake_case
        ¦ $S|to_camelcase ¦ $S|path_join($S) ¦ $A|json ~ '' ¦ $A|tojson ~ '' ¦ $A|yaml ~ '' ¦ $A|yaml(false) ~ ''
        ¦ $A|python ~ '' ¦ $A|pprint ¦ $S|e ~ '' ¦ $S|yaml_dquote ¦ $S|yaml_squote ¦ $A|yaml_encode
        ¦ $S.title() ¦ $S.swapcase() ¦ $S.strip($S) ¦ $S.lstrip() ¦ $S.rstrip($S) ¦ $S.zfill($N) ¦ $S.ljust($N, '.')
        ¦ $S.center($N, '*') ¦ $S.expandtabs($N) ¦ $S.join($S) ¦ $S.removeprefix($S) ¦ $S.replace($S, $S)
        ¦ '%s|%r' % ($A, $A) ¦ '%5d|%-4x|%03o' % ($I, $I, $I) ¦ '%.2f|%g|%+.1e' % ($F, $F, $F) ¦ '%-5.2s|'|format($S)
        ¦ '%(a)s' % $D ¦ '{}{!r}'.format($A, $A) ¦ '{:>6}|{:^5}'.format($S, $I) ¦ '{:,}|{:#06x}'.format($I, $I)
        ¦ '{:.3}|{:8.1%}|{:g}'.format($F, $F, $F) ¦ '{a}'.format(**$D)""",
    "L": """[$A, $A] ¦ [$S, $S, $S] ¦ [$I, $F, $I] ¦ $L + $L ¦ $L * $N ¦ $L[$N:] ¦ $L[$N:$N:$N] ¦ $S|list ¦ $D|list
        ¦ $L|sort ¦ $L|sort(true, $B) ¦ $L|reverse|list ¦ $L|select|list ¦ $L|reject('string')|list
        ¦ $L|map('string')|list ¦ $L|select('eq', $A)|list ¦ $L|batch(2, $A)|list ¦ $L|slice(2)|list
        ¦ $L|flatten ¦ $L|unique|list ¦ $L|sorted_ignorecase ¦ $A|sequence|list ¦ $D|dictsort ¦ $D.items()|list
        ¦ $D.values()|list ¦ $D|items|list ¦ range($N, $N, $N)|list ¦ $L|zip($L)|list ¦ $S.split() ¦ $S.split($S)
        ¦ $S.split(none, $N) ¦ $S.rsplit($S, $N) ¦ $S.splitlines() ¦ $S.partition($S)|list ¦ $S.rpartition($S)|list
        ¦ [$D, $D]|map(attribute='a', default=$I)|list ¦ [$D, $D]|selectattr('a', 'defined')|list""",
    "D": """{$S: $A} ¦ {'a': $A, $S: $A} ¦ dict(a=$A, b=$A) ¦ dict($D, c=$A) ¦ dict($D.items()) ¦ $D.copy()
        ¦ $D|set_dict_key_value('a:c', $A) ¦ $D|update_dict_key_value('z', $D)""",
    "A": """$A if $A else $A ¦ $A or $A ¦ $A and $A ¦ $A|default($A, true) ¦ $L[$N]|default(none) ¦ $D.get($S, $A)
        ¦ $D.a|default($A) ¦ $L|first|default(0) ¦ $L|last|default(0) ¦ $D|traverse('a:b', $A)
        ¦ ($A|json)|load_json ¦ ($A|yaml ~ '')|load_yaml ¦ $S|regex_search($R) ¦ $S|regex_match($R) ¦ ($A, $A) ¦ none""",
}

# A scalar is a few of these in a row.
WORDS = r"""0 0 1 1 7 8 9 12 59 60 644 - - + . . _ : : e E e+3 e-2 0x 0o 0b f , ~ null Null NULL true True tRue
    FALSE yes No on OFF y n .inf .Inf .NaN nan 2001-01-02 T03:04:05 Z a é # ? ! * & % @ = << [ ] { } ' " \ \n | >
    """
PIECES = [*WORDS.split(), " ", " ", "\t", "\n  ", "\n\n  "]
STYLES = ["k: {}"] * 8 + ["k: '{}'", 'k: "{}"', "k: |\n  {}", "k: >-\n  {}", "k: [{}]", "k:\n  {}: 1"]
STYLES += [f"k: !!{tag} {{}}" for tag in ("str", "int", "float")]

# What fails here on purpose: an integer of over 128 bits, the YAML `[?]`, and a NaN with a sign.
LISTED = re.compile(r"128 bits|\?(\\[nt]| |#)*[],]|!!float [-+]\.NaN")


def choices(table: dict[str, str], kind: str) -> list[str]:
    return [choice.strip() for choice in table[kind].split("¦")]


def expression(dice: random.Random, kind: str, depth: int) -> str:
    """An expression of the type `kind`, or now and then of another."""
    if dice.random() < 0.02 and kind not in "NR":
        kind = "A"
    if kind == "A" and (depth == 0 or dice.random() < 0.8):
        kind = dice.choice("IFBSSLD")
    if kind in "NR" or (kind != "A" and (depth == 0 or dice.random() < 0.2)):
        return dice.choice(choices(LITERALS, kind))
    form = dice.choice(choices(EXPRESSIONS, kind))
    return re.sub(r"\$([A-Z])", lambda hole: f"({expression(dice, hole[1], depth - 1)})", form)


def templates(dice: random.Random, count: int) -> Iterator[str]:
    for _ in range(count):
        yield f"<{{{{ {expression(dice, 'A', dice.randint(1, 3))} }}}}>"
    for _ in range(count):
        scalar = "".join(dice.choices(PIECES, k=dice.randint(1, 4)))
        document = json.dumps(dice.choice(STYLES).format(scalar) + "\n")
        yield f"<{{{{ [salt['slsutil.renderer'](string={document}, default_renderer='yaml')] }}}}>"


def plain(value: Any) -> Any:
    """The value with no ordered dict in it, since Saltern prints those as plain ones."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def in_salt(template: str) -> str | None:
    functions = {"slsutil.renderer": lambda string, **_: plain(salt.renderers.yaml.render(string))}
    try:
        return salt.utils.templates.render_jinja_tmpl(template, {"opts": {}, "saltenv": None, "salt": functions})
    except (SaltRenderError, TypeError):  # Salt fails to word an error that has no line.
        return None


def in_saltern(saltern: str, samples: list[str]) -> list[tuple[str | None, str]]:
    """The text of each sample, or its error. Each is a state of one run, so that it can fail alone."""
    states = {
        str(number): {"module.run": [{"slsutil.renderer": [{"string": sample}, {"default_renderer": "jinja"}]}]}
        for number, sample in enumerate(samples)
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "minion").write_text(f"id: web01\nroot_dir: {folder}\nfile_roots: {{base: [{folder}]}}\n")
        Path(folder, "main.sls").write_text("#!json\n" + json.dumps(states))
        command = [saltern, "call", "--local", "-c", folder, "--out=json", "-lquiet", "state.apply", "main"]
        results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["local"]
    texts = {it["__id__"]: (it["changes"].get("slsutil.renderer"), it["comment"]) for it in results.values()}
    return [texts[number] for number in states]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("saltern")
    parser.add_argument("--count", type=int, default=1000, help="how many of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show-lenient", action="store_true", help="list what fails only in Salt, too")
    arguments = parser.parse_args()
    logging.disable()
    salt.renderers.yaml.__opts__ = {}
    warnings.simplefilter("ignore")

    samples = list(dict.fromkeys(templates(random.Random(arguments.seed), arguments.count)))
    tally = dict.fromkeys(["the same text", "fail in both", "fail only in Salt", "fail here as listed", "differ"], 0)
    for sample, (ours, comment) in zip(samples, in_saltern(arguments.saltern, samples), strict=True):
        salts = in_salt(sample)
        if ours == salts:
            verdict = "fail in both" if ours is None else "the same text"
        elif ours is None and LISTED.search(comment + sample):
            verdict = "fail here as listed"
        else:
            verdict = "fail only in Salt" if salts is None else "differ"
        tally[verdict] += 1
        if verdict == "differ" or (verdict == "fail only in Salt" and arguments.show_lenient):
            print(f"{sample}\n  ours: {ours!r}\n  Salt: {salts!r}")
    print(f"{len(samples)} samples:", ", ".join(f"{count} {verdict}" for verdict, count in tally.items()))
    return int(tally["differ"] > 0 or tally["the same text"] < len(samples) / 2)


if __name__ == "__main__":
    sys.exit(main())
