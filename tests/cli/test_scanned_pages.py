"""A scanned page on its whole way, from `--attach` to the request."""

import base64
import io
import json

import pytest
from PIL import Image, ImageStat

from stepglass.cli.commands import run_command
from stepglass.documents.pdf import ocr
from support.endpoint import refuses

pytestmark = pytest.mark.skipif(ocr.is_installed(), reason="OCR would read the page")


@pytest.fixture
def scan(tmp_path):
    page = Image.new("L", (620, 877), "white")
    page.paste(0, (0, 0, 620, 200))
    page.save(path := tmp_path / "scan.pdf")
    return str(path)


def test_a_model_that_takes_images_gets_the_page_as_a_picture(scan, endpoint):
    assert run_command(["ask", "Read this.", "--attach", scan]) == 0
    [request] = endpoint.requests
    [url] = [x["image_url"]["url"] for x in request["messages"][-1]["content"] if "image_url" in x]
    page = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("L")
    top, bottom = (ImageStat.Stat(page.crop((0, y, 1200, y + 300))).mean[0] for y in (0, 1400))
    assert page.height >= 1800 and top < 30 and bottom > 220


def test_with_a_model_that_takes_none_both_it_and_the_user_are_told(scan, endpoint, capsys):
    refusal = refuses(400, "This model does not support image input.")
    endpoint.otherwise = lambda request: refusal if "image_url" in json.dumps(request) else "No."
    assert run_command(["ask", "Read this.", "--attach", scan]) == 0
    sent = json.dumps(endpoint.requests[-1])
    assert "image_url" not in sent and "An image was left out" in sent
    assert "scan.pdf: The model did not take the pictures" in capsys.readouterr().err
