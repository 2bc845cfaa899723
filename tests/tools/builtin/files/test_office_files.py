from datetime import datetime

import docx
import openpyxl
import pytest

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.files.file_tools import write_file


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path.resolve() / "work"


async def plan_for(context, path, content):
    return await write_file.prepare({"path": path, "content": content}, context)


async def test_a_word_file_is_previewed_replaced_with_a_warning_and_restored(granted, folder):
    plan = await plan_for(granted, "a.DOCX", "# One")
    assert (plan.body, plan.warnings, list(folder.iterdir())) == ("# One", (), [])
    await write_file.commit(plan, granted)
    first = (folder / "a.DOCX").read_bytes()
    plan = await plan_for(granted, "a.DOCX", "# Two")
    assert "formatting" in plan.warnings[0]
    assert plan == await plan_for(granted, "a.DOCX", "# Two")
    outcome = await write_file.commit(plan, granted)
    assert docx.Document(outcome.file).paragraphs[0].text == "Two"
    await write_file.undo(outcome.undo, granted)
    assert (folder / "a.DOCX").read_bytes() == first


async def test_a_file_that_appears_after_the_preview_is_kept(granted, folder):
    plan = await plan_for(granted, "a.xlsx", "a\n1")
    (folder / "a.xlsx").write_text("mine")
    with pytest.raises(StepglassError, match="changed after the preview"):
        await write_file.commit(plan, granted)
    assert (folder / "a.xlsx").read_text() == "mine"


async def test_cells_are_typed_only_where_their_meaning_is_certain(granted):
    cells = {
        "007": ("007", "@"),
        "123": ("123", "@"),
        "42": (42, "General"),
        "-1.50": (-1.5, "0.00"),
        "￥1,200.50": (1200.5, '"￥"#,##0.00'),
        "15%": (0.15, "0%"),
        "2026-03-04": (datetime(2026, 3, 4), "yyyy-mm-dd"),
        "2026年3月4日 9:30": (datetime(2026, 3, 4, 9, 30), 'yyyy"年"m"月"d"日" hh:mm'),
        "2026-02-30": ("2026-02-30", "General"),
        "03/04/2026": ("03/04/2026", "General"),
        "1.250,50": ("1.250,50", "General"),
        "110101199003077777": ("110101199003077777", "@"),
        "+8613800138000": ("+8613800138000", "@"),
        "=1+1": ("=1+1", "@"),
    }
    content = "\n".join(f'"{cell}"' for cell in ["value", *cells])
    outcome = await write_file.commit(await plan_for(granted, "a.xlsx", content), granted)
    saved = openpyxl.load_workbook(outcome.file).active["A"][1:]
    assert [(cell.value, cell.number_format) for cell in saved] == list(cells.values())
    assert saved[-1].data_type == "s"


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("a.xlsx", 'a,b\n"open,1\n2,3', "not valid CSV at line 3"),
        ("a.xlsx", "a\n" + "x" * 40_000, "characters in a cell"),
        ("a.docx", "x" * 1_000_001, "over the limit"),
        ("a.pdf", "x", "cannot be written"),
    ],
    ids=["quote", "cell", "size", "kind"],
)
async def test_what_cannot_be_written_is_refused_before_approval(granted, path, content, cause):
    with pytest.raises(StepglassError, match=cause):
        await plan_for(granted, path, content)


async def test_a_row_wider_than_the_header_gets_a_warning(granted):
    plan = await plan_for(granted, "a.xlsx", "region,amount\nEast,1,200")
    assert "A comma may have split a value" in plan.warnings[0]


async def test_a_csv_file_is_written_as_given_and_its_formulas_get_a_warning(granted, folder):
    assert not (await plan_for(granted, "a.csv", "a,b\n-5,+1.5\n-,me@example.com")).warnings
    content = 'a,b\n=1+1,"@SUM(A1)"\n-2+3,-5\n'
    plan = await plan_for(granted, "a.csv", content)
    assert plan.warnings[0].endswith("formulas: 3, such as =1+1  @SUM(A1)  -2+3")
    await write_file.commit(plan, granted)
    assert (folder / "a.csv").read_bytes() == content.encode()
