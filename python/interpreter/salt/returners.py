"""What returners share."""

from collections.abc import Mapping
from typing import Any


def get_returner_options(
    virtualname: str | None = None,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """A returner's settings, by the keys of `attrs`.

    From the weakest up, they come from `defaults`, `NAME.attr`, the map `NAME`, the same two below
    the job's `ret_config`, the profile that one of them names, and the job's `ret_kwargs`.
    """
    job, functions = ret or {}, kwargs.get("__salt__", {})
    has_config = "config.option" in functions
    option = functions["config.option"] if has_config else kwargs.get("__opts__", {}).get

    def below(prefix: str | None, attr: str) -> Any:
        section = option(prefix) or {}
        return section[attr] if attr in section else option(f"{prefix}.{attr}")

    alternative, defaults = job.get("ret_config"), kwargs.get("defaults") or {}
    found = {}
    for key, attr in (attrs or {}).items():
        value = alternative and below(f"{alternative}.{virtualname}", attr)
        value = value or below(virtualname, attr)
        if value not in (None, ""):
            found[key] = value
        elif key in defaults:
            found[key] = defaults[key]
    profile = found.get(kwargs.get("profile_attr", ""))
    if settings := profile and option(profile):
        wanted = kwargs["profile_attrs"].items()
        found |= {key: settings.get(f"{virtualname}.{attr}") for key, attr in wanted}
    return found | dict(job.get("ret_kwargs") or {})
