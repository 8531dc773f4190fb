"""Finds what a file needs and this component lacks, without running it."""

import ast
import importlib
from collections.abc import Iterator
from types import ModuleType

from .source import Source
from .tree import TREE

_GUARDS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


def missing(source: Source) -> list[dict[str, object]]:
    """Each missing name, once.

    It is `guarded` inside a `try` that would catch its absence, and `deferred` inside a function.
    """
    tree = ast.parse(source.text or "", source.path)
    found: dict[tuple[str, bool, bool], dict[str, object]] = {}
    for name, line, guarded, deferred in _walk(tree, False, False):
        if name.startswith(".") and TREE.has_relative(name, source):
            continue
        entry = {"name": name, "line": line, "guarded": guarded, "deferred": deferred}
        found.setdefault((name, guarded, deferred), entry)
    return list(found.values())


def _walk(node: ast.AST, guarded: bool, deferred: bool) -> Iterator[tuple[str, int, bool, bool]]:
    if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute):
        for name in filter(None, map(_lacking, _needs(node))):
            yield name, node.lineno, guarded, deferred
    deferred |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
    tried = node.body if isinstance(node, ast.Try) and any(map(_guards, node.handlers)) else []
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, guarded or child in tried, deferred)


def _needs(node: ast.Import | ast.ImportFrom | ast.Attribute) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        if _lacking(module):
            return [module]
        return [f"{module}.{alias.name}" for alias in node.names if alias.name != "*"]
    # `import salt.utils` says nothing of which of its names the file goes on to use.
    root: ast.expr = node
    while isinstance(root, ast.Attribute):
        root = root.value
    is_salt = isinstance(root, ast.Name) and root.id == "salt" and root is not node.value
    return [ast.unparse(node)] if is_salt else []


def _lacking(name: str) -> str | None:
    """The shortest start of a dotted name that does not exist."""
    if name.startswith("."):
        return name
    if TREE.has(name):
        return None
    parts = name.split(".")
    found: object = None
    for length, part in enumerate(parts, 1):
        if length > 1 and not isinstance(found, ModuleType):
            break
        start = ".".join(parts[:length])
        try:
            found = _member(found, part, start)
        except ImportError:
            return start
    return None


def _member(module: object, name: str, full_name: str) -> object:
    """What a module has under a name. Its `__getattr__` is not asked, since that may need a grant."""
    variables = getattr(module, "__dict__", {})
    if name in variables.get("__all__", ()) or name in variables:
        return variables.get(name)
    if "__forwards_to__" in variables and not name.startswith("_"):
        return None
    if isinstance(module, ModuleType) and "six" in full_name.split(".") and hasattr(module, name):
        return getattr(module, name)
    return importlib.import_module(full_name)


def _guards(handler: ast.ExceptHandler) -> bool:
    if not handler.type:
        return True
    return any(isinstance(node, ast.Name) and node.id in _GUARDS for node in ast.walk(handler.type))
