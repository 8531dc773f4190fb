"""The exceptions of `socket` and `ssl`, and the host's failures as those."""

import errno
from _socket import gaierror

from saltern_host.imports import net

from .. import linux, paths
from . import constants as c

_LOOKUPS = {
    c.EAI_NONAME: "Name or service not known",
    c.EAI_AGAIN: "Temporary failure in name resolution",
    c.EAI_NODATA: "No address associated with hostname",
    c.EAI_FAMILY: "ai_family not supported",
    c.EAI_SERVICE: "Servname not supported for ai_socktype",
    c.EAI_ADDRFAMILY: "Address family for hostname not supported",
}
_CUT_OFF = "unexpected eof while reading"
# OpenSSL's numbers for a certificate that is for another name, and for another address.
_MISMATCHES = {62: "Hostname", 64: "IP address"}


class SSLError(OSError):
    """An error in TLS."""

    library: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class SSLCertVerificationError(SSLError, ValueError):
    """A certificate could not be verified."""

    verify_code: int
    verify_message: str


class SSLEOFError(SSLError):
    """The server hung up without ending TLS."""


class SSLSyscallError(SSLError):
    """The system failed beneath TLS."""


class SSLWantReadError(SSLError):
    """A socket that does not wait has nothing to read yet."""


class SSLWantWriteError(SSLError):
    """A socket that does not wait has no room to write yet."""


class SSLZeroReturnError(SSLError):
    """TLS has been ended."""


OF_TLS: tuple[type[SSLError], ...] = (SSLError, *SSLError.__subclasses__())
for _kind in OF_TLS:
    _kind.__module__ = "ssl"


def lookup_error(number: int) -> OSError:
    """The exception that CPython raises when `getaddrinfo` fails so."""
    return gaierror(number, _LOOKUPS[number])


def tls_error(words: str, detail: str = "", kind: type[SSLError] = SSLError) -> SSLError:
    """The exception for one of OpenSSL's reasons."""
    reason = words.upper().replace(" ", "_").replace("SSL/TLS_", "SSLV3_")
    number = c.SSL_ERROR_EOF if kind is SSLEOFError else c.SSL_ERROR_SSL
    error = kind(number, f"[SSL: {reason}] {words}{detail and ': '}{detail}")
    error.library, error.reason = "SSL", reason
    return error


def exception(failure: "net.Failure", server_name: str | None = None) -> Exception:
    """What CPython would raise."""
    match failure.cause:
        case net.Cause_System(number):
            return linux.error(number)
        case net.Cause_Silence():
            return TimeoutError("timed out")
        case net.Cause_Name():
            said = (number for number, words in _LOOKUPS.items() if words in failure.error.value)
            return lookup_error(next(said, c.EAI_NONAME))
        case net.Cause_Tls(words):
            return tls_error(words, kind=SSLEOFError if words == _CUT_OFF else SSLError)
        case net.Cause_Certificate((number, words)):
            return _untrusted(number, words, server_name)
    return paths.exception(failure.error)


def in_tls(error: Exception) -> Exception:
    """A failure for which the system has no number is one of TLS."""
    if isinstance(error, OSError) and error.errno == errno.EIO:
        return SSLError(c.SSL_ERROR_SSL, error.strerror)
    return error


def _untrusted(number: int, words: str, server_name: str | None) -> SSLError:
    if number in _MISMATCHES:
        words = f"{_MISMATCHES[number]} mismatch, certificate is not valid for '{server_name}'."
    error = tls_error("certificate verify failed", words, SSLCertVerificationError)
    vars(error).update(verify_code=number, verify_message=words)
    return error
