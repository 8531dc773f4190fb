"""Builds the Python module in the working folder. `saltern module build` runs this.

    python3 build.py KIT OUTPUT

KIT is a folder that holds `wit/`. The host's bindings are left in its `bindings/`, for editors.
"""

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


def build(kit: Path, output: Path) -> None:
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

        wit = Path(shutil.copytree(kit / "wit", work / "wit"))
        imports = "".join(f"import {interface}; " for interface in described["imports"])
        (wit / "python.wit").write_text(f"world python {{ {imports}export functions; }}\n")
        (work / "saltern_project.py").write_text(f"NAME = {name!r}\n")
        paths = [f"--python-path={folder}" for folder in (SDK, work, ".")]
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
    build(*map(Path, sys.argv[1:]))
