"""HTTP, which the host speaks."""

from typing import Any

from saltern_python.dunders import SALT

# Salt ignores any other argument, so proxy modules pass all of their settings.
_MEANINGFUL = {
    *("agent", "auth", "backend", "ca_bundle", "cert", "cookie_format", "cookie_jar", "cookies", "data", "data_file"),
    *("data_render", "data_renderer", "decode", "decode_body", "decode_out", "decode_type", "formdata", "handle"),
    *("formdata_fieldname", "formdata_filename", "header_callback", "header_dict", "header_file", "header_list"),
    *("header_render", "header_renderer", "headers", "headers_out", "hide_fields", "node", "params", "password"),
    *("persist_session", "raise_error", "session_cookie_jar", "status", "stream", "streaming_callback", "test"),
    *("template_dict", "test_url", "text", "text_out", "timeout", "username", "verify_ssl"),
}


def query(url: str, method: str = "GET", opts: object = None, **kwargs: object) -> Any:
    """`http.query`, which has the minion's `opts` already."""
    meant = {name: value for name, value in kwargs.items() if name in _MEANINGFUL}
    return SALT["http.query"](url, method=method, **meant)
