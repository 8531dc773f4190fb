"""A mock device on 127.0.0.1, with the HTTP interface that Salt's rest_sample expects."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig import LOOPBACK


class Device(ThreadingHTTPServer):
    """It keeps each connection open, and notes who asked for what."""

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), Handler)
        self.port = self.server_port
        self.url = f"http://{LOOPBACK}:{self.port}/"
        self.packages = {"coreutils": "1.0"}
        self.services = {"apache": "stopped", "ntp": "running"}
        self.values: dict[str, str] = {}
        self.connections: list[socket.socket] = []
        self.requests: list[str] = []
        # A request for /hang is answered once this is set.
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def drop(self) -> None:
        """Hangs up on everyone."""
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, *_: object) -> None:
        """A client that was killed is nothing to report."""

    def answer(self, words: list[str]) -> Any:
        match words:
            case ["info"]:
                return {"model": "Toaster 9", "os": "RestExampleOS"}
            case ["hang"]:
                self.released.wait()
            case ["get", name]:
                return self.values.get(name)
            case ["set", name, value]:
                self.values[name] = value
            case ["package", "list"]:
                return self.packages
            case ["package", "status", name]:
                return self.packages.get(name, "")
            case ["package", "install", name, version]:
                self.packages[name] = version
                return {name: version}
            case ["package", "remove", name]:
                return {name: self.packages.pop(name)}
            case ["service", "list"]:
                return self.services
            case ["service", "status", name]:
                return {"comment": self.services.get(name, "missing")}
            case ["service", verb, name]:
                self.services[name] = "stopped" if verb == "stop" else "running"
                return {"comment": self.services[name]}
        return {"ret": True}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Device

    def setup(self) -> None:
        super().setup()
        self.server.connections.append(self.connection)

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        self.reply(self.server.answer(self.path.strip("/").split("/")))

    def do_POST(self) -> None:
        """NX-API, in which each command gives its own text."""
        calls = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += [call["params"]["cmd"] for call in calls]
        self.reply([{"result": {"msg": call["params"]["cmd"]}} for call in calls])

    def reply(self, answer: Any) -> None:
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """It has its own record."""
