"""Packages whose names load on first use, so that a command imports only the libraries that it needs."""

import ast
from collections.abc import Callable
from importlib import import_module
from pkgutil import get_data


def lazy_names(package: str) -> Callable[[str], object]:
    """A package's `__getattr__`, which imports on demand what the package lists under `if TYPE_CHECKING`.

    Type checkers and this function then read one list, and cannot disagree.
    """
    statements = ast.walk(ast.parse(get_data(package, "__init__.py") or b""))
    imports = [node for node in statements if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: str(node.module) for node in imports for alias in node.names}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return load
