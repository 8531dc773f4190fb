"""The `ssh_known_hosts` states, judged by `ssh-keygen -F`."""

import base64
import hmac

from keys import TYPES, public_key
from rig import State, main, run, same

HOSTS = ["git.test", "git.test.example", "[git.test]:2222", "192.0.2.7"]


def known(path):
    """The marker, type and key of each line that ssh finds, for each host."""

    def entry(line):
        fields = line.split()
        marker = fields.pop(0) if line.strip().startswith("@") else ""
        return marker, fields[1], fields[2]

    def entries(host):
        lines = run("ssh-keygen", "-F", host, "-f", path, codes=(0, 1)).splitlines()
        return {entry(line) for line in lines if line and not line.startswith("#")}

    return {host: entries(host) for host in [*HOSTS, "a.wild.test"]}


def edit(sample):
    def hashed(host):
        salt = sample.randbytes(20)
        parts = salt, hmac.digest(salt, host.encode(), "sha1")
        return "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)

    def line():
        host = sample.choice(HOSTS)
        several = ",".join(sample.some([*HOSTS, "*.wild.test"], 2, 3))
        names = sample.choice([host, host.upper(), hashed(host), several, several])
        lead = sample.choice([""] * 6 + ["  ", "# ", "@revoked ", "@cert-authority "])
        return (
            lead + sample.choice([" ", " ", "\t"]).join([names, *sample.choice(keys)]) + sample.choice(["", " a note"])
        )

    keys = [(kind, public_key(sample, kind)) for kind in TYPES[:2] * 2]
    path = sample.write(
        "known_hosts", [line() for _ in range(sample.randint(0, 6))] + sample.some(["", "# a note"], 0, 1)
    )
    expected, host, (kind, key) = known(path), sample.choice(HOSTS), sample.choice(keys)
    if sample.chance(0.35):
        yield State("ssh_known_hosts.absent", host, config=path)
        expected[host] = {entry for entry in expected[host] if entry[0]}
    else:
        name, port = ("git.test", {"port": 2222}) if host.startswith("[") else (host, {})
        hashing = sample.chance(0.5)
        yield State("ssh_known_hosts.present", name, config=path, enc=kind, key=key, hash_known_hosts=hashing, **port)
        # Once the key is known, another of its type may be one that the host is about to change to.
        if ("", kind, key) in expected[host]:
            expected[host] = {
                entry for entry in expected[host] if entry[:2] != ("", kind) or entry in known(path)[host]
            }
        else:
            expected[host] = {entry for entry in expected[host] if entry[:2] != ("", kind)}
        expected[host].add(("", kind, key))
    same(known(path), expected)


main(edit, count=50)
