"""Turn events into stored rows, and back."""

import msgspec

from . import events as e

Row = tuple[str, bytes]  # an event's type and its JSON

_DECODERS = {name: msgspec.json.Decoder(kind) for name, kind in e.TYPES.items()}


def encode(event: e.Event) -> Row:
    return e.NAMES[type(event)], msgspec.json.encode(event)


def decode(name: str, body: bytes) -> e.Event:
    decoder = _DECODERS.get(name)
    return decoder.decode(body) if decoder else e.Unknown(name, at=0)


def decode_stored(name: str, body: bytes) -> e.Event:
    """Like `decode`, but a damaged row gives `Unreadable`, so that its neighbours can be read."""
    try:
        event = decode(name, body)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        return e.Unreadable(newer=str(error).startswith("Invalid enum value"), at=0)
    return event if name.isascii() and 0 <= event.at <= e.MAX_TIME else e.Unreadable(at=0)
