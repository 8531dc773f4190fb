"""HTTP, which the host speaks."""

from typing import Any

from saltern_python.dunders import SALT


def query(url: str, method: str = "GET", opts: object = None, **kwargs: object) -> Any:
    """`http.query`, which has the minion's `opts` already."""
    return SALT["http.query"](url, method=method, **kwargs)
