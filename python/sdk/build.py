"""Builds the Python module in the working folder. `saltern module build` runs this.

    python3 build.py KIT OUTPUT REASONS

KIT is a folder that holds `wit/`. The host's bindings are left in its `bindings/`, for editors.
REASONS is a JSON map from each capability to the interfaces that it gives a reason to import.
"""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

SDK = Path(__file__).resolve().parent
COMPONENTIZE = "componentize-py"
REQUIREMENT = f"{COMPONENTIZE}==0.25.1"
MANIFEST_SECTION = b"saltern:manifest"
# The interfaces of which `saltern_sdk._system` is made.
SYSTEM = {
    "accounts", "clock", "content", "context", "file", "log", "modules", "net", "process", "run"
}  # fmt: skip
OPEN_FLAGS = """
    O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_APPEND O_CREAT O_EXCL O_TRUNC O_DIRECTORY O_NOFOLLOW
    O_CLOEXEC O_NOCTTY O_NONBLOCK
"""


def build(kit: Path, output: Path, reasons: dict[str, list[str]]) -> None:
    """Writes the component, unless `output` was made from the same files."""
    name, version = read_project()
    componentize(kit / "wit", "module", "bindings", remade(kit / "bindings"))
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        described = describe(name, version, kit / "bindings", work / "description.json")
        # No two builds give the same bytes, and new bytes would need a new signature and grant.
        stamp = output.with_suffix(".inputs")
        inputs = fingerprint(described, [*map(Path, described["files"]), *kit.glob("wit/*")])
        if output.exists() and stamp.exists() and stamp.read_text() == inputs:
            return
        stamp.unlink(missing_ok=True)

        absent = unreasoned(described["manifest"], reasons) - set(described["imports"])
        wit = Path(shutil.copytree(kit / "wit", work / "wit"))
        present = sorted(SYSTEM - absent | set(described["imports"]))
        imports = "".join(f"import {interface}; " for interface in present)
        (wit / "python.wit").write_text(f"world python {{ {imports}export functions; }}\n")
        code = work / "code"
        gather(code, kit / "bindings", absent)
        write_facts(code, NAME=name, ABSENT=sorted(absent), SYSTEM=sorted(SYSTEM))
        paths = [f"--python-path={folder}" for folder in (code, ".")]
        bare = work / "bare.wasm"
        componentize(wit, "python", "componentize", "saltern_sdk._component", *paths, "-o", bare)
        manifest = json.dumps(described["manifest"]).encode()
        output.write_bytes(bare.read_bytes() + custom_section(MANIFEST_SECTION, manifest))
        stamp.write_text(inputs)


def read_project() -> tuple[str, str]:
    """The module's name and version."""
    try:
        import tomllib
    except ModuleNotFoundError:
        sys.exit(f"{sys.executable} is too old: a module needs Python 3.11 or later")
    try:
        project = tomllib.loads(Path("pyproject.toml").read_text("utf-8-sig"))["project"]
        return str(project["name"]), str(project["version"])
    except ValueError as error:
        sys.exit(f"pyproject.toml: {error}")
    except (KeyError, TypeError):
        sys.exit("pyproject.toml needs a name and a version under [project]")


def describe(name: str, version: str, bindings: Path, output: Path) -> dict[str, Any]:
    """Imports the module in a process of its own, which sees only what the module loads."""
    path = os.pathsep.join(map(str, (SDK, bindings, Path.cwd())))
    command = (sys.executable, "-BP", "-m", "saltern_sdk._describe", name, version, output)
    run(*command, PYTHONPATH=path)
    described: dict[str, Any] = json.loads(output.read_text())
    return described


def unreasoned(manifest: dict[str, Any], reasons: dict[str, list[str]]) -> set[str]:
    """Those of the system's interfaces that the host would not let this module import."""
    needs = (need["can"] for function in manifest["functions"] for need in function["needs"])
    guarded = SYSTEM & set().union(*reasons.values())
    return guarded.difference(*(reasons.get(can, ()) for can in needs))


def gather(code: Path, bindings: Path, absent: set[str]) -> None:
    """Copies the SDK, and for their types the bindings of the interfaces that are not imported."""
    # Bytecode names the folder in which it was compiled.
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SDK / "saltern_sdk", code / "saltern_sdk", ignore=bytecode)
    stubs = code / "saltern_sdk/_component/bindings"
    stubs.mkdir()
    for interface in absent:
        shutil.copy(bindings / f"saltern_host/imports/{interface}.py", stubs)


def write_facts(code: Path, **facts: object) -> None:
    """Writes the module `saltern_build`: these constants, and Linux's numbers from this Python."""
    # The usual name of each number comes before its others.
    names = (*errno.errorcode.values(), *(name for name in dir(errno) if name.isupper()))
    facts["ERRORS"] = {name: (n := getattr(errno, name), os.strerror(n)) for name in names}
    facts["OPEN_FLAGS"] = {name: getattr(os, name) for name in OPEN_FLAGS.split()}
    lines = (f"{name} = {value!r}\n" for name, value in facts.items())
    (code / "saltern_build.py").write_text("".join(lines))


def fingerprint(described: dict[str, Any], files: list[Path]) -> str:
    """A digest of all that goes into a component."""
    digest = hashlib.sha256(json.dumps(described).encode())
    for path in sorted({*files, *SDK.glob("**/*.py")}):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def componentize(wit: Path, world: str, *arguments: str | Path) -> None:
    """Runs componentize-py for a world."""
    if not shutil.which(COMPONENTIZE):
        sys.exit(f"{COMPONENTIZE} is not on PATH. Run `pip install {REQUIREMENT}`")
    run(COMPONENTIZE, "-q", "-d", wit, "-w", world, "--world-module=saltern_host", *arguments)


def run(*command: str | Path, **environment: str) -> None:
    """Runs a program that explains its own failure."""
    if subprocess.run(command, env=os.environ | environment, check=False).returncode:
        sys.exit(1)


def remade(folder: Path) -> Path:
    """Removes a folder that componentize-py would refuse to write over."""
    if folder.exists():
        shutil.rmtree(folder)
    return folder


def custom_section(name: bytes, data: bytes) -> bytes:
    """A WebAssembly custom section, which may be appended to a component."""
    return b"\0" + with_length(with_length(name) + data)


def with_length(data: bytes) -> bytes:
    """Bytes after their length in LEB128."""
    length, prefix = len(data), bytearray()
    while length > 0x7F:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + data


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3]))
