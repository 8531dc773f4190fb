"""systemd."""

import os


def booted(context: object = None) -> bool:
    """Whether systemd runs this machine. Salt keeps the answer in `context`, but asking is cheap."""
    return os.path.isdir("/run/systemd/system")
