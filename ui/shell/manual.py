"""The manual, in a window of its own, so that it can stay open beside the chat."""

from pathlib import Path
from string import Template

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from ... import resources
from ...base.language import tr
from ..widgets.basic import button, column, row
from ..widgets.theme import code_font, colour
from .manual_pages import contents_page, page_html

_HTML = QTextDocument.ResourceType.HtmlResource
_MARGIN = 20


class ManualWindow(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Manual"))
        self.pages = PageView()
        back = button(tr("Back"), self.pages.backward)
        back.setEnabled(False)
        self.pages.backwardAvailable.connect(back.setEnabled)
        head = row(back, button(tr("Contents"), self.pages.show_contents), None)
        self.setLayout(column(head, self.pages, margin=12))
        wanted = QSize(48, 42) * self.fontMetrics().height()
        self.resize(wanted.boundedTo(self.screen().availableSize() * 0.9))
        self.pages.show_contents()
        self.pages.setFocus()


class PageView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Manual"))
        self.setOpenLinks(False)
        self.anchorClicked.connect(self._follow)
        colours = {name: colour(name).name() for name in ("panel", "border", "muted", "accent")}
        sheet = Template(resources.read("themes/prose.css") + resources.read("themes/manual.css"))
        self.document().setDefaultStyleSheet(sheet.substitute(colours, mono=code_font().family()))
        self.document().setDocumentMargin(_MARGIN)

    def show_contents(self) -> None:
        self._follow(QUrl.fromLocalFile(contents_page()))

    def loadResource(self, kind: int, name: QUrl | str) -> str | QImage:
        path = Path(self.source().resolved(name).toLocalFile())
        return page_html(path) if path.suffix == ".md" else self._picture(path)

    def _follow(self, link: QUrl) -> None:
        url = self.source().resolved(link)
        if url.isLocalFile():
            self.setSource(url, _HTML)
        else:
            QDesktopServices.openUrl(url)

    def _picture(self, path: Path) -> QImage:
        """Scaled here to the page's width, since Qt's own scaling makes its text ragged."""
        image, ratio = QImage(str(path)), self.devicePixelRatioF()
        width = min(image.width(), self.viewport().width() - 3 * _MARGIN)
        image = image.scaledToWidth(int(width * ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image
