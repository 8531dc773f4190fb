"""A module that uses Python's own library and `requests`, as any program does."""

import glob
import grp
import importlib.metadata
import inspect
import mimetypes
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import traceback
import urllib.request
import zoneinfo
from os import environ
from os.path import exists
from pathlib import Path

import requests
from saltern_sdk import Denied, file, function, needs

NOTE = Path(__file__).with_name("note.txt")
TOP = [NOTE.read_text(), importlib.metadata.version("requests") == requests.__version__]
SESSION = requests.Session()
CYRILLIC = "koi8-r"


@function()
def built() -> list[object]:
    """Gives what the top level found, and looks for the build's files."""
    try:
        zoneinfo.ZoneInfo("/")
    except ValueError:
        quotes_its_line = 'ZoneInfo("/")' in traceback.format_exc()
    try:
        NOTE.read_text()
    except OSError as error:
        assert mimetypes.guess_type(NOTE)[0] == "text/plain"
        return [*TOP, quotes_its_line, inspect.stack()[0].function, error.strerror]
    return []


@function(needs.read("{granted}"))
def look(granted: str, path: str) -> list[bool]:
    """Asks whether `path` exists."""
    return [exists(path), Path(path).is_file()]


@function(needs.read("{granted}"))
def search(granted: str, pattern: str) -> list[str]:
    """Globs, which takes a denial for an empty folder."""
    return glob.glob(pattern)


@function()
def swallow(path: str) -> str:
    """Catches a denial, as the SDK's own exception."""
    try:
        return Path(path).read_text()
    except Denied as error:
        return f"caught {isinstance(error, PermissionError)}"


@function(needs.write("{folder}/**"))
def files(folder: str) -> list[object]:
    """Makes, copies and removes files, and leaves one open."""
    root = Path(folder)
    (root / "a/b").mkdir(parents=True)
    (root / "a/b/one").write_text("1")
    shutil.copytree(root / "a", root / "copy")
    shutil.rmtree(root / "a")
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as scratch:
        scratch.write("2")
    os.replace(scratch.name, root / "two")
    left = open(root / "left", "w")  # noqa: SIM115
    print("3", end="", file=left, flush=True)
    seen = file.read_text(f"{folder}/left")
    left.write("4")
    return [seen, sorted(str(path.relative_to(root)) for path in root.rglob("*"))]


@function(needs.probe("cat"), needs.environment("COLOUR"), needs.list_accounts())
def machine(program: str) -> list[object]:
    """Runs a program, sets a variable and looks up accounts."""
    output = subprocess.check_output([program], input="piped", text=True)
    environ["COLOUR"] = "red"
    accounts = [pwd.getpwuid(0).pw_name, grp.getgrnam("root").gr_gid]
    return [output, os.getenv("COLOUR"), *accounts]


@function(needs.connect("tcp://127.0.0.1:{granted}"))
def fetch(granted: int, port: int) -> list[str]:
    """Asks a web server in three ways."""
    url = f"http://127.0.0.1:{port}/page"
    answers = [SESSION.get(url).text, urllib.request.urlopen(url).read().decode(CYRILLIC)]
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /page HTTP/1.0\r\n\r\n")
        return [*answers, connection.makefile(encoding=CYRILLIC).read().splitlines()[-1]]


@function(needs.connect("tls://localhost:{port}"), needs.read("{authority}"))
def fetch_securely(port: int, authority: str | None = None) -> str:
    """Asks over TLS."""
    return requests.get(f"https://localhost:{port}/page", verify=authority or True).text
