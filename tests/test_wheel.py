import subprocess
import zipfile
from pathlib import Path

from support.wheel import FOLDERS, installed  # noqa: F401


def test_the_wheel_holds_the_tree_and_nothing_else(installed):
    tree = {
        f"{package}/{path.relative_to(installed.source / folder).as_posix()}": path.read_bytes()
        for folder, package in FOLDERS.items()
        for path in (installed.source / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    with zipfile.ZipFile(installed.wheel) as wheel:
        packed = {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}
    assert sorted(packed) == sorted(tree)
    assert packed == tree


def printed_path(installed, code, folder):
    command = [installed.python, "-X", "utf8", "-c", code]
    return Path(subprocess.check_output(command, cwd=folder, encoding="utf-8").strip())


def test_the_installed_package_finds_its_resources_away_from_the_checkout(installed, tmp_path):
    code = "from stepglass import resources as r; assert r.read('prompts/system.md'); print(r.ROOT)"
    assert printed_path(installed, code, tmp_path).is_relative_to(installed.python.parents[1])


def test_the_installed_package_has_the_manual_in_each_language(installed, tmp_path):
    code = (
        "from stepglass.base.language import set_language\n"
        "from stepglass.ui.shell.manual_pages import contents_page, page_html\n"
        "for language, title in ('en', 'manual</h1>'), ('zh', '\\u624b\\u518c</h1>'):\n"
        "    set_language(language)\n"
        "    assert title in page_html(contents_page())\n"
        "print(contents_page())"
    )
    assert printed_path(installed, code, tmp_path).is_relative_to(installed.python.parents[1])


def test_the_installed_command_runs(installed, tmp_path):
    listed = subprocess.check_output([installed.stepglass, "list", "--json"], cwd=tmp_path)
    assert listed.strip() == b"[]"
