"""Import one module of a library's package without importing all the others."""

import sys
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


@contextmanager
def lazy_packages(*names: str) -> Iterator[None]:
    """If one of these packages is imported in the block, its `__init__.py` is not run yet.

    It runs when a name is first asked of the package, so other users of the library lose nothing.
    `importlib.util.LazyLoader` would run it as soon as a module inside the package is imported.
    """
    finder = _Finder(names)
    sys.meta_path = [finder, *sys.meta_path]  # a new list, as another thread may be reading it
    try:
        yield
    finally:
        sys.meta_path = [each for each in sys.meta_path if each is not finder]


class _Finder:
    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _Finder))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.loader:
            spec.loader = _LazyLoader(spec, spec.loader)
        return spec


class _LazyLoader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader) -> None:
        self._spec, self._loader = spec, loader
        self._has_begun = False

    def exec_module(self, module: ModuleType) -> None:
        lock = threading.RLock()

        def load_and_get(name: str) -> object:
            with lock:  # another thread waits, as it would for an import
                if not self._has_begun:
                    self._has_begun = True
                    self._loader.exec_module(module)
            if name not in vars(module):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return vars(module)[name]

        module.__loader__ = self._spec.loader = self._loader
        vars(module)["__getattr__"] = load_and_get
