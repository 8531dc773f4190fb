"""What modules take for granted in the standard library, and this Python lacks."""

import hashlib
import hmac
import itertools
import shlex
import shutil

from salt.utils.versions import LooseVersion

from . import hollow

# The parts that files still use of modules that Python has dropped since 3.11.
_DROPPED: dict[str, dict[str, object]] = {
    "distutils": {"__path__": []},
    "distutils.spawn": {"find_executable": lambda name, path=None: shutil.which(name, path=path)},
    "distutils.version": {"LooseVersion": LooseVersion},
    "pipes": {"quote": shlex.quote},
}


def install() -> None:
    """Adds them."""
    vars(hashlib)["pbkdf2_hmac"] = pbkdf2_hmac
    for name, variables in _DROPPED.items():
        hollow.add(name, variables)


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """RFC 8018, section 5.2. CPython leaves it to OpenSSL."""
    size = hashlib.new(hash_name).digest_size
    length = size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("iterations and dklen must be greater than 0")

    def block(number: int) -> bytes:
        link, total = salt + number.to_bytes(4), 0
        for _ in range(iterations):
            link = hmac.digest(password, link, hash_name)
            total ^= int.from_bytes(link)
        return total.to_bytes(size)

    stream = itertools.chain.from_iterable(map(block, itertools.count(1)))
    return bytes(itertools.islice(stream, length))
