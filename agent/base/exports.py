"""Lets a package export names without importing their modules until a name is used."""

from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, names: dict[str, list[str]]) -> Callable[[str], object]:
    """Return a `__getattr__` for `package`. `names` lists the exports of each of its modules.

    Python runs a package's `__init__.py` before any module inside it. With ordinary imports
    there, importing one small module would load the whole package and slow the start-up.
    Type checkers cannot follow this, so the package repeats the list under `TYPE_CHECKING`.
    """
    modules = {name: module for module, exported in names.items() for name in exported}

    def get_export(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name], package), name)

    return get_export
