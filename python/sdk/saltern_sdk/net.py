"""HTTP, and connections over TCP, TLS and Unix sockets.

token = context.pillar("chat:token")
net.request("POST", "https://chat.example/hooks/ops", bearer=token, json={"text": text}).ok()
"""

import json as _json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from saltern_host.imports import net as _host

from ._errors import Error, NotFound, calls_host

__all__ = ["Connection", "Options", "Response", "connect", "request"]

# How much of a refusal's body its error quotes.
_QUOTED = 200


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to reach a server.

    Attributes:
        timeout: The seconds that a request may take, or a connection be silent.
        ca_bundle: A PEM file of the only authorities to trust. Needs `read`.
        verify: With `False`, any certificate will do.
        certificate: A PEM file of the certificate to present, and its chain. Needs `read`.
        key: The file of its key, if that is another. Needs `use_key`.
    """

    timeout: float | None = None
    ca_bundle: str | None = None
    verify: bool = True
    certificate: str | None = None
    key: str | None = None

    def _to_host(self) -> _host.Options:
        options = _host.Options()
        if self.timeout is not None:
            options.set_timeout(round(self.timeout * 1000))
        if self.ca_bundle:
            options.trust(self.ca_bundle)
        if not self.verify:
            options.trust_anyone()
        if self.certificate:
            options.identify(self.certificate, self.key or self.certificate)
        elif self.key:
            raise Error("a key is of no use without its certificate")
        return options


@dataclass(frozen=True)
class Response:
    """What a server answered. The names of its headers are in lower case."""

    status: int
    reason: str
    headers: dict[str, str]
    body: bytes

    def ok(self) -> Self:
        """It, if its status is in the 200s. A 404 raises `NotFound`, and any other `Error`."""
        if 200 <= self.status < 300:
            return self
        said = self.text().strip()[:_QUOTED]
        message = f"The server answered {self.status} {self.reason}{said and ': '}{said}"
        raise (NotFound if self.status == 404 else Error)(message)

    def text(self) -> str:
        """Its body as text."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """Its body, read as JSON."""
        try:
            return _json.loads(self.body)
        except ValueError as error:
            raise Error(f"Cannot read the server's answer: {error}") from None


@calls_host
def request(
    method: str,
    url: str,
    *,
    query: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
    bearer: object = None,
    body: bytes | None = None,
    json: object = None,
    options: Options | None = None,
) -> Response:
    """Makes an HTTP request. A status such as 404 raises nothing: see `Response.ok`.

    One that only asks needs `source` or `send`, and any other needs `send`.
    """
    lines = list((headers or {}).items())
    if bearer is not None:
        lines.append(("Authorization", f"Bearer {str(bearer).strip()}"))
    if json is not None:
        if body is not None:
            raise Error("a request has either body or json")
        body = _json.dumps(json).encode()
        if all(name.lower() != "content-type" for name, _ in lines):
            lines.append(("Content-Type", "application/json"))
    pairs = [(name, str(value)) for name, value in (query or {}).items()]
    with (options or Options())._to_host() as how:
        answer = _host.request(method, url, pairs, lines, body, how)
    named = {name: value.decode("latin-1") for name, value in reversed(answer.headers)}
    return Response(answer.status, answer.reason, named, answer.body)


class Connection:
    """An open connection. Leaving a `with` block closes it, and so does the call's end."""

    def __init__(self, handle: _host.Connection) -> None:
        self._handle = handle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._handle.__exit__(None, None, None)

    @calls_host
    def read(self, most: int = 65536) -> bytes:
        """Waits for bytes. None means that the server has closed the connection."""
        return self._handle.read(most)

    @calls_host
    def write(self, data: bytes) -> None:
        """Sends all of `data`."""
        self._handle.write(data)

    @calls_host
    def start_tls(self) -> None:
        """Goes on in TLS, for a protocol that begins without."""
        self._handle.start_tls()


@calls_host
def connect(address: str, options: Options | None = None) -> Connection:
    """Connects to `tcp://HOST:PORT`, `tls://HOST:PORT` or `unix:/PATH`.

    Needs `connect`, or in a dry run `consult`.
    """
    with (options or Options())._to_host() as how:
        return Connection(_host.connect(address, how))
