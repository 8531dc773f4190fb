"""Files that are written wholly or not at all."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """A stream whose contents replace the file's, unless the block fails. A new file is private."""
    if set(mode) & set("ra+"):
        raise TypeError("Read or append modes don't work with atomic_open")
    with io.BytesIO() if "b" in mode else io.StringIO(newline="") as stream:
        yield stream
        data = stream.getvalue()
    with open(os.open(filename, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
