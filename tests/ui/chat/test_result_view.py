import openpyxl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog

from stepglass.chats.attachments import attach_file
from stepglass.inspection import as_html
from stepglass.ui.chat.result_view import ResultView
from support.chats import until
from support.endpoint import calls, says
from support.window import press, say, shown, window  # noqa: F401

SQL = "SELECT region, sum(amount) AS sold FROM sales GROUP BY 1 ORDER BY 2 DESC"


async def test_a_result_is_shown_copied_and_saved_as_it_was_stored(
    window, controller, endpoint, tmp_path
):
    (tmp_path / "sales.csv").write_text("region,amount\nEast,412300\n=1+1,-5\nTotal,412295\n")
    endpoint.play(
        calls("query_tables", files=["sales.csv"], sql=SQL, chart="bar"), says("East: 9.")
    )
    await controller.chat.send("Who sold most?", [await attach_file(tmp_path / "sales.csv")])
    view = await until(lambda: window.findChild(ResultView))
    model = view.grid.model()
    cells = [
        [model.index(row, column).data() for column in (0, 1)] for row in range(model.rowCount())
    ]
    assert cells == [["East", "412,300"], ["=1+1", "−5"]]
    assert view.chart.chart.names == ["sold"]
    assert not view.grab().isNull()
    await until(lambda: "Skipped total rows" in shown(window))
    assert "2 rows from 2" in shown(window)

    assert '<td>East</td><td class="amount">412,300</td>' in as_html(controller.chat)

    assert SQL not in shown(view)
    await press(window, "SQL")
    assert SQL in shown(view)
    await press(view.parent(), "Copy")
    assert QGuiApplication.clipboard().text() == "region\tsold\nEast\t412300\n'=1+1\t-5\n"

    await press(window, "Save…")
    dialog = window.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "out.xlsx"))
    dialog.close()
    await until((tmp_path / "out.xlsx").exists)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[3]] == [("=1+1", "s"), (-5, "n")]
