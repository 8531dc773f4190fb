"""Starts servers on loopback, and lists their ports in `ports.json`. They end with the working folder."""

import http.server
import json
import os
import socket
import ssl
import struct
import threading
import time
from contextlib import suppress
from pathlib import Path


def context(name="server", client=ssl.CERT_OPTIONAL):
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    made.load_cert_chain(f"{name}.crt", f"{name}.key")
    made.load_verify_locations("ca.crt")
    made.verify_mode = client
    made.set_alpn_protocols(["http/1.1"])
    return made


def echo(client):
    while data := client.recv(65536):
        client.sendall(data)
    client.sendall(b"bye")


def silent(client):
    time.sleep(60)


def rude(client):
    client.recv(1)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def greeter(client):
    client.sendall(b"hello\n")


def wiretap(client):
    """Writes down all that it hears."""
    while data := client.recv(65536):
        with open("heard", "ab") as heard:
            heard.write(data)


class Web(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    served = 0

    def do_GET(self):
        self.served += 1
        shown = getattr(self.connection, "getpeercert", dict)()
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        facts = {"path": self.path, "nth": self.served, "friend": bool(shown), "sent": sent}
        body = json.dumps(facts).encode()
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


def web(client):
    Web(client, ("", 0), None)


def mail(client):
    """Takes a message only after STARTTLS."""
    client.sendall(b"220 ready\r\n")
    lines = client.makefile("rb")
    while verb := lines.readline()[:4].upper():
        is_secure = isinstance(client, ssl.SSLSocket)
        if verb == b"EHLO":
            client.sendall(b"250-mail\r\n250 STARTTLS\r\n")
        elif verb == b"STAR":
            client.sendall(b"220 go on\r\n")
            client = context().wrap_socket(client, server_side=True)
            lines = client.makefile("rb")
        elif verb == b"DATA":
            client.sendall(b"354 go on\r\n")
            size = sum(map(len, iter(lines.readline, b".\r\n")))
            client.sendall(b"250 took %d bytes\r\n" % size)
        else:
            client.sendall(
                b"221 bye\r\n" if verb == b"QUIT" else b"250 ok\r\n" if is_secure else b"530 no\r\n"
            )


def secure(speak, **terms):
    def serve(client):
        with context(**terms).wrap_socket(client, server_side=True) as inner:
            speak(inner)

    return serve


def start(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def attend(speak, client):
    with client, suppress(OSError):
        speak(client)


def accept(listener, speak):
    while True:
        start(attend, speak, listener.accept()[0])


SERVERS = {speak.__name__: speak for speak in (echo, silent, rude, greeter, wiretap, web, mail)}
SERVERS |= {
    "secure-echo": secure(echo),
    "secure-greeter": secure(greeter),
    "secure-silent": secure(silent),
    "secure-web": secure(web),
    "choosy": secure(greeter, client=ssl.CERT_REQUIRED),
    "old-fashioned": secure(greeter, name="localhost"),
}
listeners = {name: socket.create_server(("127.0.0.1", 0)) for name in SERVERS}
# It is bound, so that nothing else takes its port, and does not listen.
closed = socket.socket()
closed.bind(("127.0.0.1", 0))
ports = {name: each.getsockname()[1] for name, each in (listeners | {"closed": closed}).items()}
Path("ports.json").write_text(json.dumps(ports))
for name in ("echo", "web"):
    listeners[f"{name}.sock"] = socket.create_server(f"{name}.sock", family=socket.AF_UNIX)
if os.fork() == 0:
    for fd in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
    for name, listener in listeners.items():
        start(accept, listener, SERVERS[name.removesuffix(".sock")])
    end = time.monotonic() + 600
    while os.path.exists("ports.json") and time.monotonic() < end:
        time.sleep(0.2)
