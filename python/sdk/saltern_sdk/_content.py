"""Moves bytes between the module and a content, which the host holds."""

from saltern_host.imports.content import Builder, Content

# Well below what the host takes or gives in one call.
_PIECE = 1 << 20


def of(data: str | bytes) -> Content:
    """A content with these bytes, or this text as UTF-8."""
    data = data.encode() if isinstance(data, str) else data
    if len(data) <= _PIECE:
        return Content.from_bytes(data)
    builder = Builder()
    for start in range(0, len(data), _PIECE):
        builder.write(data[start : start + _PIECE])
    return Builder.finish(builder)


def take(content: Content) -> bytes:
    """All of a content's bytes. The content is then released."""
    with content:
        pieces = [content.read(start, _PIECE) for start in range(0, content.size(), _PIECE)]
    return b"".join(pieces)
