"""Make a request smaller in bytes. Images cost few tokens, but are most of a body's size."""

import io
from dataclasses import replace
from weakref import WeakKeyDictionary

from ...base.records import Image
from ...base.threads import in_thread
from ..messages import Message

MIN_BYTES = 100_000  # a smaller image is not worth its loss of detail
MAX_PIXELS = 1_000_000  # by area, so that a long screenshot stays readable
JPEG_QUALITY = 60

_smaller: WeakKeyDictionary[Message, Message] = WeakKeyDictionary()


def has_large_image(message: Message) -> bool:
    return any(len(image.data) > MIN_BYTES for image in message.images)


async def with_smaller_images(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    for message in filter(has_large_image, messages):
        if message not in _smaller:
            images = [await in_thread(_shrink, image) for image in message.images]
            _smaller[message] = replace(message, images=tuple(images))
    return tuple(_smaller.get(message, message) for message in messages)


def _shrink(image: Image) -> Image:
    from PIL import Image as Pillow
    from PIL import ImageOps

    if len(image.data) <= MIN_BYTES:
        return image
    try:
        picture = Pillow.open(io.BytesIO(image.data), formats=("PNG", "JPEG", "GIF", "WEBP"))
        scale = min((MAX_PIXELS / (picture.width * picture.height)) ** 0.5, 1)
        picture.thumbnail((max(picture.width * scale, 1), max(picture.height * scale, 1)))
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        return image
    on_white = Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright)
    data = io.BytesIO()
    on_white.convert("RGB").save(data, "JPEG", quality=JPEG_QUALITY)
    return Image("image/jpeg", data.getvalue()) if data.tell() < len(image.data) else image
