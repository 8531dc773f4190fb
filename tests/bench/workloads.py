"""The work that the speed benchmark gives to Saltern, Salt and CFEngine."""

from dataclasses import dataclass, field

FILES = """\
{%% for n in range(%d) %%}
{{ pillar.root }}/file{{ n }}:
  file.managed:
    - contents: line {{ n }}
    - mode: '0644'
{%% endfor %%}
"""

APPLICATIONS = """\
{% for n in range(200) %}
{% set home = pillar.root ~ '/app' ~ n %}
{{ home }}:
  file.directory:
    - mode: '0755'
{{ home }}/app.conf:
  file.managed:
    - source: salt://app.conf.jinja
    - template: jinja
    - mode: '0644'
    - context: {port: {{ 8000 + n }}}
    - require:
      - file: {{ home }}
{{ home }}/app.json:
  file.serialize:
    - serializer: json
    - mode: '0644'
    - dataset: {name: app{{ n }}, workers: 4}
{{ home }}/current:
  file.symlink:
    - target: app.conf
restart{{ n }}:
  test.succeed_with_changes:
    - onchanges:
      - file: {{ home }}/app.conf
{% endfor %}
"""

TEMPLATE = """\
listen {{ port }};
{% for upstream in pillar.upstreams %}server {{ upstream }};
{% endfor %}
"""

CERTIFICATES = """\
{% set ca = pillar.root ~ '/ca' %}
{% for name in ['ca'] + range(50) | map('string') | list %}
{% set stem = pillar.root ~ '/' ~ name %}
{{ stem }}.key:
  x509.private_key_managed:
    - algo: ec
    - keysize: 256
{{ stem }}.crt:
  x509.certificate_managed:
    - signing_private_key: {{ ca }}.key
    - days_valid: 90
    - days_remaining: 10
    - CN: host{{ name }}.example
{% if name == 'ca' %}
    - basicConstraints: 'critical, CA:true'
{% else %}
    - private_key: {{ stem }}.key
    - signing_cert: {{ ca }}.crt
{% endif %}
{% endfor %}
"""

PACKAGES = """\
{% for name in 'apt bash coreutils dash dpkg findutils grep gzip sed tar'.split() %}
{{ name }}:
  pkg.installed
{% endfor %}
"""

PYTHON_MODULE = """\
import json
import os

import yaml


def __virtual__():
    return __grains__["kernel"] == "Linux"


def summary(path):
    with open(path) as file:
        release = dict(line.strip().split("=", 1) for line in file if "=" in line)
    facts = {"id": release["ID"], "upstreams": __pillar__["upstreams"], "file": os.path.basename(path)}
    return [__salt__["test.echo"](json.dumps(facts)), yaml.safe_dump(facts)]
"""

PYTHON_GRANT = {"read": ["/etc/os-release"], "functions": ["test.echo"], "grains": ["kernel"], "pillar": ["upstreams"]}


def promises(count: int) -> str:
    """CFEngine's policy for the same files as `FILES`. @ROOT@ stands for their folder."""
    files = "".join(
        f'  "@ROOT@/file{n}" create => "true", content => "line {n}$(const.n)", perms => readable;\n'
        for n in range(count)
    )
    return (
        'body common control { bundlesequence => { "main" }; }\n'
        'body perms readable { mode => "0644"; rxdirs => "false"; }\n'
        f"bundle agent main {{\n files:\n{files}}}\n"
    )


@dataclass(frozen=True)
class Workload:
    """One job, and the ratios to Salt that we aim at for a first run and for one that changes nothing."""

    name: str
    targets: tuple[int, int]
    sls: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    cfengine: str | None = None
    # Keys and certificates are random, so only their names are compared.
    same_bytes: bool = True

    def tree(self) -> dict[str, str]:
        """Its files, by their paths in a minion's folder."""
        return {f"states/{name}": text for name, text in (self.files | {"main.sls": self.sls or ""}).items()}

    def words(self) -> list[str]:
        """The function to call, and its arguments."""
        return ["state.apply", "main"] if self.sls else ["test.ping"]


WORKLOADS = [
    Workload("test.ping", (100, 130)),
    Workload("1 file", (100, 130), FILES % 1, cfengine=promises(1)),
    Workload("1,000 files", (12, 40), FILES % 1000, cfengine=promises(1000)),
    Workload("200 applications", (12, 40), APPLICATIONS, {"app.conf.jinja": TEMPLATE}),
    Workload("CA and 50 certificates", (120, 150), CERTIFICATES, same_bytes=False),
    Workload("10 packages present", (60, 100), PACKAGES),
]
