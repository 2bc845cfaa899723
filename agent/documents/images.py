"""Images, checked here because a provider that refuses one refuses every later step too."""

import io
import math
from collections.abc import Iterator

from PIL import ExifTags, ImageFilter, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from ..base.language import tr
from ..base.records import Image
from . import limits
from .content import Content

# Larger images are scaled down: providers take about 5 MB, as base64, and 8,000 pixels a side.
MAX_BYTES = 3_500_000
MAX_SIDE = 8000
SCALED_SIDE = 2048

# Providers shrink an image to about 1,500 pixels, which would blur a long screenshot's text.
MIN_LONG_RATIO = 2.5  # a phone's screen is up to 2.4 times as high as it is wide
MIN_LONG_HEIGHT = 2000
PART_HEIGHT = 1500
MAX_PART_WIDTH = 1500

_SENT_AS_IS = {"PNG": "png", "JPEG": "jpeg", "MPO": "jpeg", "GIF": "gif", "WEBP": "webp"}
_PHOTOS = ("JPEG", "MPO", "HEIF", "AVIF")


def read_image(data: bytes) -> Content:
    picture = _open(data)
    kind = _SENT_AS_IS.get(picture.format or "")
    is_photo = picture.format in _PHOTOS
    is_turned = picture.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9)
    is_small = len(data) <= MAX_BYTES and max(picture.size) <= MAX_SIDE
    is_usual = not is_turned and picture.mode != "CMYK" and not _is_long(picture)
    notes = []
    if picture.format != "MPO" and kind and getattr(picture, "is_animated", False):
        notes.append(tr("It is animated. A model sees its first frame only."))
    if kind and is_small and is_usual:
        picture.load()
        return Content("", tuple(notes), (Image(f"image/{kind}", data),))
    parts: list[Image] = []
    for part in (part for page in _pages(picture) for part in _parts(page)):
        if len(parts) == limits.MAX_PICTURES:
            notes.append(
                tr(
                    "Only its first {limit} pages or parts are read. Attach the rest separately.",
                    limit=limits.MAX_PICTURES,
                )
            )
            break
        parts.append(encode(part, is_photo=is_photo))
    return Content("", tuple(notes), tuple(parts))


def encode(picture: Pillow.Image, *, is_photo: bool) -> Image:
    """In a format and a size that every provider takes. PNG keeps the edges of letters sharp."""
    picture.thumbnail((SCALED_SIDE, SCALED_SIDE))
    if not is_photo:
        picture.save(packed := io.BytesIO(), "PNG", icc_profile=None)
        if packed.tell() <= MAX_BYTES / 4:
            return Image("image/png", packed.getvalue())
    picture.save(packed := io.BytesIO(), "JPEG", quality=85)
    return Image("image/jpeg", packed.getvalue())


def _open(data: bytes) -> Pillow.Image:
    formats = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"]
    if data[4:8] == b"ftyp":
        formats = ["AVIF" if b"avif" in data[8:32] else _register_heif()]
    try:
        picture = Pillow.open(io.BytesIO(data), formats=formats)
    except Pillow.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise ValueError(tr("it is not a whole image")) from None
    _check_pixels(picture)
    return picture


def _register_heif() -> str:
    try:
        import pi_heif
    except ImportError:  # it is not built for Python 3.15 or Windows on Arm
        raise limits.Unreadable(
            tr("HEIC cannot be read on this system. Save it as JPEG.")
        ) from None
    pi_heif.register_heif_opener(thumbnails=False)
    return "HEIF"


def _pages(picture: Pillow.Image) -> Iterator[Pillow.Image]:
    """Each page, upright and in plain colours. The frames of other formats are no pages."""
    if picture.format != "TIFF":
        yield _plain(ImageOps.exif_transpose(picture))
        return
    for index in range(limits.MAX_PAGES):
        try:
            picture.seek(index)
        except EOFError:
            return
        _check_pixels(picture)
        if index and picture.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
            continue  # a small copy of another page
        across, down = map(float, picture.info.get("dpi", (1, 1)))
        page = _plain(ImageOps.exif_transpose(picture))
        if down and 1.2 < across / down < 4:  # a fax's pixels are not square
            page = page.resize((page.width, round(page.height * across / down)))
        yield page


def _plain(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode.startswith(("I", "F")):  # converting would clip all above 255 to white
        picture = picture.convert("F")
        brightest = max(picture.getextrema())
        scale = 255 / brightest if isinstance(brightest, float) and brightest > 0 else 1
        return picture.point(lambda value: value * scale).convert("L")
    if picture.has_transparency_data:
        colours = picture.convert("RGBA")
        picture = Pillow.new("RGB", picture.size, "white")
        picture.paste(colours, mask=colours)
    mode = "L" if picture.mode in ("1", "L") else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)


def _is_long(picture: Pillow.Image) -> bool:
    return picture.height > max(MIN_LONG_HEIGHT, MIN_LONG_RATIO * picture.width)


def _parts(picture: Pillow.Image) -> Iterator[Pillow.Image]:
    if not _is_long(picture):
        yield picture
        return
    picture.thumbnail((MAX_PART_WIDTH, picture.height))
    # Higher parts are better than a missing end.
    height = min(
        max(PART_HEIGHT, math.ceil(1.2 * picture.height / limits.MAX_PICTURES)), SCALED_SIDE
    )
    top = 0
    while picture.height - top > min(height * 1.1, SCALED_SIDE):
        bottom = _quietest_row(picture, top + height * 85 // 100, top + height)
        yield picture.crop((0, top, picture.width, bottom))
        top = bottom
    yield picture.crop((0, top, picture.width, picture.height))


def _quietest_row(picture: Pillow.Image, first: int, last: int) -> int:
    """The row with the fewest edges around it, so that a cut falls between two lines of text."""
    strip = picture.crop((0, first, picture.width, last)).convert("L")
    edges = strip.filter(ImageFilter.FIND_EDGES).resize((1, strip.height), Pillow.Resampling.BOX)
    rows = edges.tobytes()
    return first + min(range(len(rows) - 5, 4, -1), key=lambda row: sum(rows[row - 4 : row + 4]))


def _check_pixels(picture: Pillow.Image) -> None:
    if picture.width * picture.height > limits.MAX_PIXELS:
        raise _too_many_pixels()


def _too_many_pixels() -> limits.Unreadable:
    return limits.Unreadable(
        tr("It has over {limit:,} pixels. Scale it down.", limit=limits.MAX_PIXELS)
    )
