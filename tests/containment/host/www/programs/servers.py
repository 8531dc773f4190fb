"""Servers for work/hosts.sh, which gives this a network of its own. It serves its working folder."""

import fcntl
import socket
import ssl
import struct
import threading
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

SIOCSIFFLAGS, SIOCSIFADDR = 0x8914, 0x8916
FAR = "192.0.2.1"


class Server6(ThreadingTCPServer):
    address_family = socket.AF_INET6


def start(server: ThreadingTCPServer) -> None:
    threading.Thread(target=server.serve_forever, daemon=True).start()


names = socket.socket(type=socket.SOCK_DGRAM)
fcntl.ioctl(names, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
fcntl.ioctl(names, SIOCSIFADDR, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(FAR)))
names.bind(("127.0.0.1", 53))
for host in ("127.0.0.1", "127.0.0.2", FAR):
    start(ThreadingTCPServer((host, 80), SimpleHTTPRequestHandler))
start(Server6(("::1", 80), SimpleHTTPRequestHandler))
secure = ThreadingTCPServer(("127.0.0.2", 443), SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
start(secure)
Path("ready").write_text("yes")

# A name's address is in the file `names/LABEL`, by its first label.
while True:
    query, client = names.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    label = question[1 : 1 + question[0]].decode()
    Path("asked", label).touch()
    entry, answer = Path("names", label), b""
    if entry.exists() and question.endswith(b"\0\1\0\1"):
        answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(entry.read_text().strip())
    names.sendto(query[:2] + struct.pack("!5H", 0x8180, 1, bool(answer), 0, 0) + question + answer, client)
