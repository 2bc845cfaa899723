"""scripts/check_fcitx.py types through a real Fcitx."""

import os
import sys

import pytest

from stepglass.ui.shell.fcitx import fcitx_through_ibus, ibus_variables

IBUS = {"QT_IM_MODULE": "ibus", "IBUS_USE_PORTAL": "1"}
XIM = {"XMODIFIERS": "@im=fcitx"}


@pytest.mark.parametrize(
    ("environment", "wanted"),
    [
        ({"QT_IM_MODULE": "fcitx"}, IBUS),
        ({"QT_IM_MODULE": "fcitx5"}, IBUS),
        (XIM, IBUS),
        (XIM | {"QT_IM_MODULE": "xim"}, IBUS),
        (XIM | {"WAYLAND_DISPLAY": "wayland-0", "QT_QPA_PLATFORM": "xcb"}, IBUS),
        (
            {"QT_IM_MODULES": "wayland;fcitx;ibus"},
            {"QT_IM_MODULES": "wayland;ibus", "IBUS_USE_PORTAL": "1"},
        ),
        ({}, {}),
        ({"QT_IM_MODULE": "ibus", "XMODIFIERS": "@im=ibus"}, {}),
        (XIM | {"QT_IM_MODULE": "compose"}, {}),
        (XIM | {"WAYLAND_DISPLAY": "wayland-0"}, {}),
    ],
)
def test_only_a_person_who_needs_it_is_switched_to_ibus(environment, wanted):
    assert ibus_variables(environment) == wanted


def test_a_plugin_for_fcitx_is_left_to_do_its_work(tmp_path):
    (tmp_path / "platforminputcontexts").mkdir()
    (tmp_path / "platforminputcontexts" / "libfcitx5platforminputcontextplugin.so").touch()
    assert ibus_variables({"QT_IM_MODULE": "fcitx", "QT_PLUGIN_PATH": str(tmp_path)}) == {}


def test_programs_that_we_start_get_the_persons_own_variables(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("QT_IM_MODULE", "fcitx")
    for name in ("IBUS_USE_PORTAL", "QT_IM_MODULES"):
        monkeypatch.delenv(name, raising=False)
    before = dict(os.environ)
    with fcitx_through_ibus():
        assert IBUS.items() <= os.environ.items()
    assert dict(os.environ) == before
