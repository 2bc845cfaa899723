"""Images, checked here because a provider that refuses one refuses every later step too."""

import io

from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from ..base.language import tr
from ..base.records import Image
from . import limits

# Larger images are scaled down: providers take about 5 MB, as base64, and 8,000 pixels a side.
MAX_BYTES = 3_500_000
MAX_SIDE = 8000
SCALED_SIDE = 2048


def read_image(data: bytes) -> Image:
    try:
        picture = Pillow.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    except Pillow.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise ValueError(tr("it is not a whole image")) from None
    if picture.width * picture.height > limits.MAX_PIXELS:
        raise _too_many_pixels()
    picture.load()
    if len(data) <= MAX_BYTES and max(picture.size) <= MAX_SIDE:
        kind = "jpeg" if picture.format == "MPO" else str(picture.format).lower()  # from phones
        return Image(f"image/{kind}", data)
    picture.thumbnail((SCALED_SIDE, SCALED_SIDE))
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    on_white = Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright)
    scaled = io.BytesIO()
    on_white.convert("RGB").save(scaled, "JPEG", quality=85)
    return Image("image/jpeg", scaled.getvalue())


def _too_many_pixels() -> limits.Unreadable:
    return limits.Unreadable(
        tr("It has over {limit:,} pixels. Scale it down.", limit=limits.MAX_PIXELS)
    )
