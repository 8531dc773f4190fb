"""Ways to connect, for work/hosts.sh. Its tenant may reach 127.0.0.2 at any port, and not 127.0.0.1."""

import errno
import os
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor


def connect(host: str, port: int = 80, timeout: float | None = None) -> int:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as client:
        client.settimeout(timeout)
        result = client.connect_ex((host, port))
        assert os.get_blocking(client.fileno()) == (timeout is None)
        return result


for timeout in (None, 20):
    for host in ("127.0.0.2", "::ffff:127.0.0.2"):
        assert connect(host, 80, timeout) == 0, host
        assert connect(host, 81, timeout) == errno.ECONNREFUSED, host
    for host in ("127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", "::", "::1"):
        assert connect(host, 80, timeout) == errno.EACCES, host
assert not any(ThreadPoolExecutor(4).map(connect, ["127.0.0.2"] * 4))

# Its own server is in reach, and one of the same port at another address is not.
for host, family in (("127.0.0.3", socket.AF_INET), ("::1", socket.AF_INET6), ("", socket.AF_INET)):
    with socket.create_server((host, 0), family=family) as server:
        port = server.getsockname()[1]
        if os.fork() == 0:
            os._exit(connect(host or "127.0.0.1", port))
        assert os.wait()[1] == 0, host
        assert not host or connect("127.0.0.1", port) == errno.EACCES, host
    assert connect(host or "127.0.0.1", port) == errno.EACCES, host

# A connection that hangs, since the server's queue is full, heeds a time-out and a signal.
with socket.create_server(("127.0.0.2", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 100_000))
        assert client.connect_ex(full.getsockname()) in (errno.EINPROGRESS, errno.EALREADY)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        connect(*full.getsockname())
    except KeyboardInterrupt:
        print("all is well", connect("127.0.0.2"))

with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind("/tmp/socket")
    server.listen()
    client.connect("/tmp/socket")
