"""Files that are written wholly or not at all."""

import contextlib
import io
from collections.abc import Iterator
from typing import IO, Any


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    """A stream whose contents replace the file's, unless the block fails."""
    if set(mode) & set("ra+"):
        raise TypeError("Read or append modes don't work with atomic_open")
    with io.BytesIO() if "b" in mode else io.StringIO(newline="") as stream:
        yield stream
        data = stream.getvalue()
    with open(filename, "wb") as file:
        file.write(data.encode() if isinstance(data, str) else data)
