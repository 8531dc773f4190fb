"""Digests and base64."""

import base64
import functools
import hashlib

from .stringutils import to_bytes


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    """A file's digest, in hex."""
    if form not in hashlib.algorithms_guaranteed:
        raise ValueError(f"Invalid hash type: {form}")
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        while chunk := file.read(chunk_size):
            digest.update(chunk)
    return digest.hexdigest()


def base64_b64encode(instr: str | bytes) -> str:
    """Text or bytes in base64."""
    return base64.b64encode(to_bytes(instr)).decode()


def base64_b64decode(instr: str | bytes) -> str | bytes:
    """What some base64 holds: text, if it is UTF-8."""
    data = base64.b64decode(instr)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _digest(form: str, instr: str | bytes) -> str:
    return hashlib.new(form, to_bytes(instr)).hexdigest()


md5_digest = functools.partial(_digest, "md5")
sha1_digest = functools.partial(_digest, "sha1")
sha256_digest = functools.partial(_digest, "sha256")
sha512_digest = functools.partial(_digest, "sha512")
