"""Which module may import which. The layers are in pyproject.toml."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import grimp
import pytest

MAX_ENGINE_MODULES_IN_UI = 30
PACKAGES_WITH_EXPORTS = [
    path.parent.name
    for path in sorted((Path(__file__).parents[1] / "agent").glob("*/__init__.py"))
    if "lazy_exports(" in path.read_text(encoding="utf-8")
]


@pytest.fixture(scope="module")
def imports():
    """What each module imports, inside functions and for type checking too."""
    graph = grimp.build_graph("stepglass", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def is_ui(module):
    return module.split(".")[:2] == ["stepglass", "ui"]


def loaded_by(statement):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return {name.removeprefix("stepglass.") for name in loaded if name.startswith("stepglass.")}


def test_the_window_imports_few_of_the_engines_modules(imports):
    used = {each for module in filter(is_ui, imports) for each in imports[module]}
    engine = sorted(module for module in used if not is_ui(module))
    assert 0 < len(engine) <= MAX_ENGINE_MODULES_IN_UI, engine


@pytest.mark.parametrize("name", PACKAGES_WITH_EXPORTS)
def test_a_package_exports_what_it_shows_to_type_checkers(name):
    package = import_module(f"stepglass.{name}")
    tree = ast.parse(Path(package.__file__).read_text(encoding="utf-8"))
    branches = next(node for node in tree.body if isinstance(node, ast.If))
    declared = {f".{line.module}": {each.name for each in line.names} for line in branches.body}
    table = ast.literal_eval(branches.orelse[0].value.args[1])
    assert {module: set(names) for module, names in table.items()} == declared
    for module, names in declared.items():
        source = import_module(module, package.__name__)
        assert all(getattr(package, each) is getattr(source, each) for each in names)
    assert not hasattr(package, "no_such_name")


def test_importing_a_package_loads_none_of_its_modules():
    statement = "; ".join(f"import stepglass.{name}" for name in PACKAGES_WITH_EXPORTS)
    assert loaded_by(statement) == {*PACKAGES_WITH_EXPORTS, "base", "base.exports"}


def test_the_models_child_process_does_not_load_the_engine():
    loaded = loaded_by("import stepglass.ui.shell.launcher, stepglass.models.local.server")
    assert {name.split(".")[0] for name in loaded} == {"ui", "models", "base"}
