"""Stand in for every apt repository and signing key that a formula names.

    serve.py FOLDER

FOLDER is the /srv/mirror that prepare.sh made. This listens on ports 80 and 443 of loopback, so run
it in a throwaway root's network. It prints a line once it listens, and ends with standard input.
"""

import ssl
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

FOLDER = Path(sys.argv[1])


class Handler(SimpleHTTPRequestHandler):
    """Answers by the last part of the path, whatever the host and the folders."""

    def translate_path(self, path: str) -> str:
        name = Path(unquote(path)).name
        is_key = "key" in path.lower() and not name.endswith(".deb")
        return str(FOLDER / ("signing.asc" if is_key else name))

    def log_message(self, *_: object) -> None:
        """The report says what a formula could not fetch."""


def main() -> None:
    plain, secure = (ThreadingHTTPServer(("127.0.0.1", p), Handler) for p in (80, 443))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(FOLDER / "tls.crt", FOLDER / "tls.key")
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print("listening", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
