"""As much of Vault as reading a secret takes, over TLS."""

import json
import os
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWERS = {
    "/v1/auth/token/lookup-self": {"id": "sesame", "ttl": 0, "num_uses": 0, "renewable": False, "creation_time": 0},
    "/v1/sys/internal/ui/mounts/secret/shop": {"path": "secret/", "type": "kv", "options": {"version": "2"}},
    "/v1/secret/data/shop": {"data": {"password": "barley"}, "metadata": {"version": 1}},
}


class Vault(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = ANSWERS.get(self.path)
        status = 403 if self.headers["X-Vault-Token"] != "sesame" else 200 if data else 404
        body = json.dumps({"data": data} if status == 200 else {"errors": []}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.crt", "server.key")
server = ThreadingHTTPServer(("127.0.0.1", 8200), Vault)
server.socket = context.wrap_socket(server.socket, server_side=True)
if os.fork() == 0:
    server.serve_forever()
