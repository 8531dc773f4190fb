"""Public SSH keys that follow from a sample's seed."""

import base64
import struct

TYPES = ["ssh-ed25519", "ssh-rsa", "sk-ssh-ed25519@openssh.com"]


def public_key(sample, kind):
    if kind == "ssh-rsa":
        fields = [b"\1\0\1", b"\0\xc1" + sample.randbytes(126) + b"\1"]
    else:
        fields = [sample.randbytes(32)] + [b"ssh:"] * kind.startswith("sk-")
    blob = b"".join(struct.pack(">I", len(field)) + field for field in [kind.encode(), *fields])
    return base64.b64encode(blob).decode()
