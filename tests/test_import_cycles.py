"""The layers are held by import-linter (see pyproject.toml). This holds what it cannot express."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_module_is_in_an_import_cycle():
    """import-linter's `acyclic_siblings` misses a cycle between a package and its own module."""
    graph = grimp.build_graph("stepglass", exclude_type_checking_imports=False, cache_dir=None)
    assert {"stepglass.loop", "stepglass.ui.shell.window"} <= graph.modules
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
