"""Plain YAML. Unlike `salt.utils.yaml`, it reads `0644` as octal, and a date as a date."""

from typing import Any

import yaml

from . import DeserializationError, SerializationError

available = True


class _Dumper(yaml.SafeDumper):
    """It also takes what is derived from a dict or a list."""


_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(list, _Dumper.represent_list)
_Dumper.add_multi_representer(tuple, _Dumper.represent_list)


def serialize(obj: object, **options: Any) -> str:
    """The text for some data, without its last line break."""
    options = {"Dumper": _Dumper, "default_flow_style": None, **options}
    try:
        text: str = yaml.dump(obj, None, **options)
    except yaml.YAMLError as error:
        raise SerializationError(error) from error
    return text.removesuffix("\n").removesuffix("\n...")


def deserialize(stream_or_string: Any, **options: Any) -> Any:
    """The data in a text or a file."""
    try:
        return yaml.load(stream_or_string, **{"Loader": yaml.SafeLoader} | options)
    except yaml.YAMLError as error:
        raise DeserializationError(error) from error
