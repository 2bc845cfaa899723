"""Lenient JSON gives a value that can be stored, or Unreadable. It agrees with strict JSON."""

import json
import re
from contextlib import suppress

import msgspec

from stepglass.models.repair.lenient_json import Unreadable, find_object, objects, parse


def check(data):
    text = data.decode(errors="ignore")
    find_object(text)
    with suppress(Unreadable):
        ends = [end for _, end in objects(text)]
        assert ends == sorted(set(ends))
    try:
        value = parse(text)
    except Unreadable as error:
        str(error).encode()
        return
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    if re.search(r"\d{300}", text):
        return  # so long a number is kept as text
    with suppress(msgspec.DecodeError):
        msgspec.json.decode(text)  # the standard library also accepts what is not JSON
        assert value == json.loads(text)
