"""YAML as Salt reads it: `0644` is 644, a date is text, and a key may not repeat."""

import re
from collections import OrderedDict, defaultdict
from collections.abc import Hashable
from typing import Any

import yaml
from yaml import YAMLError, constructor, parser, scanner

__all__ = [
    "YAMLError",
    "constructor",
    "dump",
    "load",
    "parser",
    "safe_dump",
    "safe_load",
    "scanner",
]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = []
        for key_node in (key for key, _ in node.value if not key.tag.endswith(":merge")):
            if (key := self.construct_object(key_node, deep)) in seen:
                problem = f"found conflicting ID '{key}'"
                marks = (node.start_mark, problem, key_node.start_mark)
                raise constructor.ConstructorError("while constructing a mapping", *marks)
            seen.append(key)
        return super().construct_mapping(node, deep)

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return str(node.value)

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        is_octal = re.fullmatch("0[0-9]+", node.value)
        return int(node.value) if is_octal else self.construct_yaml_int(node)


class _Dumper(yaml.SafeDumper):
    def represent_in_order(self, data: dict[Any, Any]) -> yaml.Node:
        return self.represent_dict(list(data.items()))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_text)
_Dumper.add_representer(OrderedDict, _Dumper.represent_in_order)
_Dumper.add_representer(defaultdict, _Dumper.represent_dict)


def safe_load(stream: Any) -> Any:
    """The data in a text or a file."""
    return yaml.load(stream, _Loader)


def safe_dump(data: object, stream: Any = None, **kwargs: Any) -> Any:
    """Writes data to a file, or returns it as text."""
    options: dict[str, Any] = {"allow_unicode": True, "default_flow_style": None} | kwargs
    return yaml.dump(data, stream, _Dumper, **options)


load, dump = safe_load, safe_dump
