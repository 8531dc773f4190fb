"""The `ssh_auth` states, judged by `ssh-keygen -l`."""

import base64
import hashlib

from keys import TYPES, public_key
from rig import State, main, run, same, text_of

OPTIONS = [
    "no-pty",
    "restrict",
    'from="192.0.2.1,192.0.2.2"',
    'command="echo \\"a, b\\" # ssh-rsa c"',
    "cert-authority",
]


def fingerprint(key):
    return "SHA256:" + base64.b64encode(hashlib.sha256(base64.b64decode(key)).digest()).decode().rstrip("=")


def accepted(path):
    return {
        line.split()[1]
        for line in run("ssh-keygen", "-l", "-f", path, codes=(0, 255)).splitlines()
        if "SHA256:" in line
    }


def edit(sample):
    def line(key):
        options = ",".join(sample.some(OPTIONS, 0, 2))
        comment = sample.choice(["", "me@host", "two words", 'a "quote', "# hash", "Ren\udce9"])
        fields = filter(None, [options, kinds[key], key, comment])
        return sample.choice(["", "", "", "  ", "# "]) + sample.choice([" ", " ", "\t", "  "]).join(fields)

    def others():
        return [line for line in text_of(path).splitlines() if key not in line or line.startswith("#")]

    kinds = {public_key(sample, kind): kind for kind in sample.choices(TYPES, k=4)}
    lines = [line(key) for key in sample.choices(list(kinds), k=sample.randint(0, 6))] + sample.some(
        ["", "# team"], 0, 2
    )
    sample.shuffle(lines)
    path, key = sample.write("authorized_keys", lines), sample.choice(list(kinds))
    before, neighbours, place = accepted(path), others(), {"user": "root", "config": path}
    action = sample.choice(["arguments", "line", "source", "absent", "manage"])
    options = sample.some(OPTIONS, 0, 2)
    wanted = f"{','.join(options)} {kinds[key]} {key} new".strip()
    if action == "manage":
        yield State("ssh_auth.manage", "team", ssh_keys=[wanted], **place)
        same(accepted(path), {fingerprint(key)})
        return
    if action == "absent":
        yield State("ssh_auth.absent", sample.choice([key, wanted]), **place)
        same(accepted(path), before - {fingerprint(key)})
    else:
        if action == "arguments":
            enc = sample.choice([{}, {"enc": kinds[key]}])
            yield State("ssh_auth.present", key, options=options, comment="new", **enc, **place)
        elif action == "line":
            yield State("ssh_auth.present", wanted, **place)
        else:
            source = sample.write(f"../../states/{sample.name}.pub", ["# team", "", wanted])
            yield State("ssh_auth.present", "team", source=f"salt://{source.name}", **place)
        same(accepted(path), before | {fingerprint(key)})
        # sshd takes any line of a key, so none may have other options.
        own = [line for line in text_of(path).splitlines() if key in line and not line.startswith("#")]
        same({" ".join(line.split()) for line in own}, {wanted})
    same(others(), neighbours)


main(edit, count=80)
