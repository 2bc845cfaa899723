import io
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from stepglass.documents import limits
from stepglass.documents.formats import parse

# How a camera stores an upright picture, for each value of the orientation tag.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    6: Image.Transpose.ROTATE_90,
    8: Image.Transpose.ROTATE_270,
}


def sign():
    picture = Image.new("RGB", (128, 64), "white")
    picture.paste("black", (0, 0, 32, 32))
    return picture


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def sent(data):
    pictures = parse("", data)[1].pictures
    opened = [Image.open(io.BytesIO(each.data)) for each in pictures]
    assert [each.media_type for each in pictures] == [each.get_format_mimetype() for each in opened]
    assert {each.format for each in opened} <= {"PNG", "JPEG"}
    return opened


def assert_is_the_sign(data):
    [picture] = sent(data)
    grey = picture.convert("L")
    assert (picture.size, picture.getexif().get(274, 1)) == ((128, 64), 1)
    assert grey.getpixel((8, 8)) < 60 and grey.getpixel((120, 56)) > 200


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_turned_upright(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    assert_is_the_sign(saved(sign().transpose(STORED[orientation]), kind, exif=exif))


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("BMP", "RGB"),
        ("BMP", "1"),
        ("TIFF", "CMYK"),
        ("TIFF", "LA"),
        ("JPEG", "CMYK"),
        ("AVIF", "RGB"),
    ],
)
def test_other_formats_are_sent_in_one_that_providers_take(kind, mode):
    assert_is_the_sign(saved(sign().convert(mode), kind))


def test_heic_is_read():
    pytest.importorskip("pi_heif", reason="it is not built for every Python")
    assert_is_the_sign((Path(__file__).parent / "samples" / "sign.heic").read_bytes())


def test_sixteen_bit_grey_keeps_its_shades():
    picture = Image.new("I;16", (128, 64), 60000)
    picture.paste(Image.new("I;16", (32, 32), 3000))
    assert_is_the_sign(saved(picture, "TIFF"))


def test_a_fax_keeps_its_shape():
    squeezed = sign().resize((128, 32)).convert("1")
    assert_is_the_sign(saved(squeezed, "TIFF", compression="group4", dpi=(200, 100)))


def test_each_page_of_a_tiff_is_a_picture_up_to_the_limit():
    first, *others = [Image.new("L", (8, 8), shade) for shade in range(limits.MAX_PICTURES + 1)]
    data = saved(first, "TIFF", save_all=True, append_images=others)
    assert [page.getpixel((0, 0)) for page in sent(data)] == list(range(limits.MAX_PICTURES))
    assert "Only its first 20 pages" in parse("", data)[1].notes[0]


def test_a_long_screenshot_is_cut_between_lines_and_nothing_is_lost():
    picture = Image.new("L", (400, 5000), "white")
    for y in range(7, 4950, 47):
        ImageDraw.Draw(picture).text((10, y), "Highly legible, typed", font_size=30)
    parts = sent(saved(picture, "PNG"))
    assert b"".join(part.tobytes() for part in parts) == picture.tobytes()
    assert max(part.height for part in parts) <= 1650
    assert all(part.crop((0, 0, 400, 1)).getextrema() == (255, 255) for part in parts)


def test_a_phone_screen_is_sent_as_it_is():
    data = saved(Image.new("L", (1080, 2400)), "PNG")
    assert [each.data for each in parse("", data)[1].pictures] == [data]


def test_text_that_starts_like_a_bitmap_stays_text():
    assert parse(".txt", b"BMW service on the 4th of May")[1].text.startswith("BMW")
