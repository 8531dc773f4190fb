"""The one helper of salt-cloud's that modules borrow."""

from typing import Any

from . import yaml


def salt_config_to_yaml(configuration: object, line_break: str = "\n") -> Any:
    """A minion's configuration, as the text of its file."""
    return yaml.safe_dump(configuration, line_break=line_break, default_flow_style=False)
