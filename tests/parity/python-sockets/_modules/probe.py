"""Each function tries many things, and gives what came of each."""

import http.client
import json
import os
import select
import selectors
import smtplib
import socket
import ssl
import urllib.request
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_STREAM

PORTS = {}


def _outcome(attempt):
    try:
        return repr(attempt())
    except ssl.SSLError as error:
        facts = (getattr(error, name, None) for name in ("reason", "verify_code", "verify_message"))
        return f"{type(error).__name__} {error.errno} {list(facts)}"
    except OSError as error:
        return f"{type(error).__name__} {error.errno} {error.strerror}"
    except (OverflowError, TypeError, ValueError) as error:
        return type(error).__name__


def _fails(attempt):
    """The kind alone, where its details differ between releases of OpenSSL."""
    return _outcome(attempt).split()[0]


def _each(served, **attempts):
    if served:
        os.chdir(served)
        with open("ports.json") as stream:
            PORTS.update(json.load(stream))
    return {name: _outcome(attempt) for name, attempt in attempts.items()}


def _to(server, timeout=20):
    return socket.create_connection(("localhost", PORTS[server]), timeout)


def _unix(path):
    made = socket.socket(AF_UNIX)
    made.connect(path)
    return made


def _say(connection, data=b"ping"):
    with connection:
        connection.sendall(data)
        return connection.recv(100)


def _closed():
    made = socket.socket()
    made.close()
    return made


def addresses():
    return _each(
        None,
        packed=lambda: [socket.inet_pton(AF_INET6, "::ffff:1.2.3.4"), socket.inet_aton("10.1")],
        unpacked=lambda: [socket.inet_ntop(AF_INET6, bytes(15) + b"\1"), socket.inet_ntoa(b"abcd")],
        malformed=lambda: socket.inet_pton(AF_INET, "1.2.3"),
        no_family=lambda: socket.inet_pton(99, "1.2.3.4"),
        order=lambda: [socket.htons(1), socket.ntohl(1)],
        literal=lambda: socket.getaddrinfo("127.0.0.1", 80),
        literal_6=lambda: socket.getaddrinfo("::1", "443", type=SOCK_STREAM),
        service=lambda: socket.getaddrinfo("127.0.0.1", "https", type=SOCK_STREAM),
        no_service=lambda: socket.getaddrinfo("127.0.0.1", "no-such-service"),
        other_family=lambda: socket.getaddrinfo("::1", 80, AF_INET),
        numeric=lambda: socket.getaddrinfo("localhost", 80, flags=socket.AI_NUMERICHOST),
        passive=lambda: socket.getaddrinfo(None, 80, AF_INET, SOCK_STREAM, 0, socket.AI_PASSIVE),
        by_name=lambda: [socket.gethostbyname("localhost"), socket.gethostbyname("127.0.0.9")],
        numbers=lambda: [socket.TCP_KEEPIDLE, socket.SO_KEEPALIVE, socket.MSG_PEEK, select.POLLHUP],
    )


def streams(served):
    def half_closed():
        with _to("echo") as connection, connection.makefile("rb") as stream:
            connection.sendall(b"one\ntwo\n")
            connection.shutdown(socket.SHUT_WR)
            return stream.readlines(), _outcome(lambda: connection.send(b"more"))

    def peeked():
        with _to("echo", None) as connection:
            connection.send(b"ping")
            room = bytearray(3)
            return connection.recv(2, socket.MSG_PEEK), connection.recv_into(room), room

    def large():
        with _to("echo", None) as connection:
            sent = connection.send(bytes(100_000))
            return sent, len(connection.recv(sent, socket.MSG_WAITALL))

    def ends():
        with _to("echo") as connection:
            own, peer = connection.getsockname(), connection.getpeername()
            return own[0], peer == ("127.0.0.1", PORTS["echo"]), connection.family, connection.type

    def tuned():
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.connect(("127.0.0.1", PORTS["echo"]))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30)
            wrong = _outcome(
                lambda: connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, 0)
            )
            return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE), wrong

    def duplicated():
        with _to("echo", None) as first:
            second = first.dup()
        os.write(second.fileno(), b"ping")
        return os.read(second.fileno(), 10)

    return _each(
        served,
        tcp=lambda: _say(_to("echo")),
        unix=lambda: _say(_unix("echo.sock")),
        half_closed=half_closed,
        peeked=peeked,
        large=large,
        ends=ends,
        tuned=tuned,
        duplicated=duplicated,
        refused=lambda: socket.socket().connect(("127.0.0.1", PORTS["closed"])),
        refused_quietly=lambda: socket.socket().connect_ex(("127.0.0.1", PORTS["closed"])),
        reset=lambda: _say(_to("rude")),
        twice=lambda: _to("echo", None).connect(("127.0.0.1", PORTS["echo"])),
        no_socket=lambda: _unix("missing.sock"),
        a_file=lambda: _unix("ports.json"),
        no_port=lambda: socket.socket().connect(("127.0.0.1", 65536)),
        no_pair=lambda: socket.socket().connect("127.0.0.1"),
        text=lambda: _to("echo").send("ping"),
        read_early=lambda: socket.socket().recv(1),
        write_early=lambda: socket.socket().send(b"x"),
        no_peer=lambda: socket.socket().getpeername(),
        read_late=lambda: _closed().recv(1),
    )


def waiting(served):
    def impatient(timeout, act):
        with _to("silent") as connection:
            connection.settimeout(timeout)
            return act(connection)

    def selected():
        with _to("silent") as quiet, _to("greeter") as loud:
            both = [quiet, loud]
            lists = select.select(both, [], both, 20), select.select([quiet], both, [], 0)
            return [[[both.index(each) for each in ready] for ready in found] for found in lists]

    def polled():
        with _to("echo") as connection, selectors.DefaultSelector() as selector:
            poller = select.poll()
            poller.register(connection, select.POLLIN)
            selector.register(connection, selectors.EVENT_READ, "mark")
            before = poller.poll(10)
            connection.send(b"ping")
            return before, poller.poll()[0][1], selector.select(20)[0][0].data

    return _each(
        served,
        read=lambda: impatient(0.05, lambda it: it.recv(1)),
        read_now=lambda: impatient(0, lambda it: it.recv(1)),
        read_now_once=lambda: impatient(None, lambda it: it.recv(1, socket.MSG_DONTWAIT)),
        write=lambda: impatient(0.2, lambda it: it.sendall(bytes(20 << 20))),
        write_now=lambda: impatient(0, lambda it: it.sendall(bytes(20 << 20))),
        negative=lambda: impatient(-1, print),
        selected=selected,
        polled=polled,
        nothing=lambda: select.select([], [], [], 0.01),
        no_descriptor=lambda: select.select([socket.socket().fileno()], [], [], 0),
    )


def _context(cafile="ca.crt", **settings):
    made = ssl.create_default_context(cafile=cafile)
    for name, value in settings.items():
        setattr(made, name, value)
    return made


def _secure(context, server="secure-greeter", name="localhost", timeout=20, **more):
    return context.wrap_socket(_to(server, timeout), server_hostname=name, **more)


def _greeting(*args, **kwargs):
    with _secure(*args, **kwargs) as connection:
        return connection.recv(100)


def tls(served):
    def trusting(**where):
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        made.load_verify_locations(**where)
        return made

    def read(name):
        with open(name) as stream:
            return stream.read()

    def showing(*files):
        made = _context()
        made.load_cert_chain("client.crt", *files)
        return _greeting(made, "choosy")

    def agreed():
        made = _context(maximum_version=ssl.TLSVersion.TLSv1_2)
        made.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
        made.set_alpn_protocols(["h2", "http/1.1"])
        with _secure(made) as it:
            return it.version(), it.cipher(), it.selected_alpn_protocol()

    def certificate():
        with _secure(_context()) as it:
            shown, der = it.getpeercert(), it.getpeercert(True)
        times = [ssl.cert_time_to_seconds(shown.pop(name)) for name in ("notAfter", "notBefore")]
        return shown, times[0] - times[1], der == ssl.PEM_cert_to_DER_cert(read("server.crt"))

    def connected_later():
        connection = _context().wrap_socket(socket.socket(), server_hostname="shop.test")
        connection.connect(("127.0.0.1", PORTS["secure-echo"]))
        return _say(connection)

    def buffered():
        with _secure(_context()) as it:
            return it.recv(2), it.pending(), it.recv(100), it.recv(100)

    def large():
        with _secure(_context(), "secure-echo") as it, it.makefile("rb") as stream:
            return it.sendall(bytes(100_000)), len(stream.read(100_000))

    def impatient(timeout):
        with _secure(_context(), "secure-silent") as it:
            it.settimeout(timeout)
            return it.recv(1)

    careless = {"check_hostname": False, "verify_mode": ssl.CERT_NONE}
    return _each(
        served,
        by_file=lambda: _greeting(_context()),
        by_folder=lambda: _greeting(trusting(capath="hashed")),
        by_text=lambda: _greeting(trusting(cadata=read("other.crt") + read("ca.crt"))),
        by_bytes=lambda: _greeting(trusting(cadata=ssl.PEM_cert_to_DER_cert(read("ca.crt")))),
        by_default=lambda: _greeting(ssl.create_default_context()),
        by_nobody=lambda: _greeting(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)),
        by_another=lambda: _greeting(_context("other.crt")),
        by_itself=lambda: _greeting(
            _context("server.crt", verify_flags=ssl.VERIFY_X509_PARTIAL_CHAIN)
        ),
        by_itself_alone=lambda: _greeting(_context("server.crt", verify_flags=0)),
        optional=lambda: _greeting(_context("other.crt", verify_mode=ssl.CERT_OPTIONAL)),
        other_name=lambda: _greeting(_context(), name="bank.test"),
        other_address=lambda: _greeting(_context(), name="127.0.0.1"),
        no_name=lambda: _greeting(_context(), name=None),
        any_name=lambda: _greeting(_context(check_hostname=False), name="bank.test"),
        any_name_only=lambda: _greeting(_context("other.crt", check_hostname=False)),
        common_name=lambda: _greeting(_context(), "old-fashioned"),
        no_common_name=lambda: _greeting(
            _context(hostname_checks_common_name=False), "old-fashioned"
        ),
        anyone=lambda: _secure(_context("other.crt", **careless)).getpeercert(),
        contradiction=lambda: _context(verify_mode=ssl.CERT_NONE),
        no_file=lambda: _context("missing.crt"),
        no_certificate=lambda: _fails(lambda: _context("ports.json")),
        shown=lambda: showing("client.key"),
        unlocked=lambda: [showing("locked.key", "sesame"), showing("locked.key", lambda: "sesame")],
        locked=lambda: _fails(lambda: showing("locked.key", "barley")),
        other_key=lambda: _fails(lambda: showing("server.key")),
        agreed=agreed,
        certificate=certificate,
        connected_later=connected_later,
        implicit=lambda: _greeting(_context("other.crt"), do_handshake_on_connect=False),
        buffered=buffered,
        large=large,
        over_no_tls=lambda: _fails(lambda: _greeting(_context(), "echo")),
        slow_handshake=lambda: _greeting(_context(), "silent", timeout=0.1),
        slow_read=lambda: impatient(0.05),
        read_now=lambda: impatient(0),
    )


def clients(served):
    def kept_alive(connection):
        answers = []
        for body in (None, "parcel"):
            connection.request("POST" if body else "GET", "/item", body)
            answers.append(json.load(connection.getresponse()))
        connection.close()
        return answers

    def over_unix():
        connection = http.client.HTTPConnection("localhost")
        connection.sock = _unix("web.sock")
        return kept_alive(connection)

    def fetch(scheme, server, path="", **more):
        try:
            with urllib.request.urlopen(
                f"{scheme}://localhost:{PORTS[server]}/{path}", **more
            ) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            return error.code
        except urllib.error.URLError as error:
            raise error.reason from None

    def mailed():
        with smtplib.SMTP("localhost", PORTS["mail"], "web01") as server:
            early = server.noop()
            server.starttls(context=_context())
            return early, server.ehlo()[0], server.mail("a@shop.test"), server.data("Hello")

    secure = http.client.HTTPSConnection
    return _each(
        served,
        http=lambda: kept_alive(http.client.HTTPConnection("localhost", PORTS["web"])),
        https=lambda: kept_alive(secure("localhost", PORTS["secure-web"], context=_context())),
        over_unix=over_unix,
        url=lambda: fetch("http", "web"),
        missing=lambda: fetch("http", "web", "missing"),
        secure_url=lambda: fetch("https", "secure-web", context=_context()),
        untrusted_url=lambda: fetch("https", "secure-web"),
        slow_url=lambda: fetch("http", "silent", timeout=0.05),
        mailed=mailed,
    )
