"""A workbook's sheets as typed rows. Call this in a child process: nothing here bounds its cost."""

import io
import zipfile

from .sheet import Workbook

_OLE = b"\xd0\xcf\x11\xe0"


def read_workbook(data: bytes) -> Workbook:
    """Read .xlsx, .xlsm, .xls or .ods. A damaged file raises its library's own error."""
    if data.startswith(_OLE):
        from .xls import read_xls

        return read_xls(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        is_open_document = "content.xml" in archive.namelist()
    if is_open_document:
        from .ods import read_ods

        return read_ods(data)
    from .xlsx import read_xlsx

    return read_xlsx(data)
