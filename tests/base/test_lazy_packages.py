import importlib
import sys

import pytest

from stepglass.base.lazy_packages import lazy_packages


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """A package that imports all of its modules, of which only one has been asked for."""
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf/__init__.py").write_text("from . import small\nfrom .large import SIZE\n")
    (tmp_path / "shelf/small.py").write_text("SIZE = 1\n")
    (tmp_path / "shelf/large.py").write_text("SIZE = 1000\n")
    monkeypatch.syspath_prepend(tmp_path)
    finders = list(sys.meta_path)
    with lazy_packages("shelf"):
        assert importlib.import_module("shelf.small").SIZE == 1
    assert sys.meta_path == finders
    yield sys.modules["shelf"]
    for name in ("shelf", "shelf.small", "shelf.large"):
        sys.modules.pop(name, None)


def test_the_rest_of_a_package_is_imported_when_a_name_is_asked_for(shelf):
    assert "shelf.large" not in sys.modules
    assert shelf.SIZE == 1000


def test_a_star_import_gets_every_name(shelf):
    names = {}
    exec("from shelf import *", names)
    assert names["SIZE"] == 1000


def test_a_missing_name_is_still_missing(shelf):
    with pytest.raises(ImportError):
        exec("from shelf import nothing")
