"""Corrections to the packages that most HTTP goes through, such as a distribution makes.

Each spares a request a grant that only the package's way of working would need.
"""

import functools
from types import ModuleType
from typing import Any

from .. import adapters, linux, paths
from ..refusals import RAISED, Denied


def install() -> None:
    """Has each be corrected as it is imported."""
    adapters.after("certifi", _trust_as_the_minion_does)
    adapters.after("requests.utils", _do_without_netrc)
    adapters.after("urllib3.util.ssl_", _leave_keys_to_the_host)


def _trust_as_the_minion_does(certifi: ModuleType) -> None:
    linux.provide(certifi, where=lambda: paths.AUTHORITIES)


def _leave_keys_to_the_host(ssl_: ModuleType) -> None:
    """urllib3 reads a client's key, only to see whether it has a passphrase. The host says so too."""
    linux.provide(ssl_, _is_key_file_encrypted=lambda path: False)


def _do_without_netrc(utils: ModuleType) -> None:
    """requests looks for `~/.netrc` each time, and takes one that it may not read for none."""
    look = utils.get_netrc_auth

    @functools.wraps(look)
    def get_netrc_auth(*args: Any, **kwargs: Any) -> Any:
        before = len(RAISED)
        try:
            return look(*args, **kwargs)
        except Denied:
            return None
        finally:
            del RAISED[before:]

    linux.provide(utils, get_netrc_auth)
