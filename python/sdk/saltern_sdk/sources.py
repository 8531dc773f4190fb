"""The file server, downloads and templates. All of it works in a dry run."""

from saltern_host.imports import sources as _host
from saltern_host.imports.content import Algorithm

from . import _content, _data
from ._errors import calls_host

__all__ = ["fetch", "render"]


@calls_host
def fetch(url: str, *, sha256: str | None = None) -> bytes:
    """The bytes of a `salt://`, `http(s)://` or local source. Needs `source`."""
    expected = None if sha256 is None else _host.Checksum(Algorithm.SHA256, sha256)
    return _content.take(_host.fetch(url, expected).content)


@calls_host
def render(template: str, /, **variables: object) -> str:
    """Renders the module's own Jinja. Needs `render`."""
    return _host.render_text(template, _data.encode(variables))
