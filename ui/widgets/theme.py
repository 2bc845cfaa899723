"""Light and dark. The colours and the style sheets are files in `resources/themes/`."""

import tomllib
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from ... import resources

_Role = QPalette.ColorRole
_PALETTE = {
    "page": (_Role.Window, _Role.Base, _Role.Button, _Role.ToolTipBase),
    "panel": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "muted": (_Role.PlaceholderText,),
    "border": (_Role.Mid, _Role.Dark),
    "accent": (_Role.Highlight, _Role.Link, _Role.Accent),
    "on_accent": (_Role.HighlightedText,),
}
_colours: dict[str, str] = {}


def apply_theme(app: QApplication, dark: bool) -> None:
    _colours.update(
        tomllib.loads(resources.read("themes/colours.toml"))["dark" if dark else "light"]
    )
    palette = QPalette(colour("page"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("muted"))
    app.setPalette(palette)
    sheets = sorted((resources.ROOT / "themes").glob("*.qss"))
    sheet = "".join(resources.read(f"themes/{each.name}") for each in sheets)
    icons = (resources.ROOT / "icons").as_posix()
    app.setStyleSheet(Template(sheet).safe_substitute(_colours, icons=icons))


def apply_text_size(app: QApplication, per_cent: int) -> None:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    if font.family() in ("Sans Serif", "DejaVu Sans"):  # no desktop has chosen one
        font.setFamilies(["Inter", "Noto Sans", font.family(), "Noto Sans CJK SC"])
    font.setPointSizeF(max(font.pointSizeF(), 10.5) * per_cent / 100)
    app.setFont(font)


@cache
def icon(name: str) -> QIcon:
    """From `resources/icons/`. Their grey suits both themes."""
    return QIcon(str(resources.ROOT / "icons" / f"{name}.svg"))


def colour(name: str) -> QColor:
    """Ask when painting, so that a change of theme shows at once."""
    return QColor(_colours[name])


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF() * 0.92)
    return font
