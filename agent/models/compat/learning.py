"""Decide which changes to remember after a model has accepted a request.

A change is kept at once if the endpoint asked for it in clear words. Any other change is kept
only when it has helped twice.
"""

import hashlib

from msgspec.structs import replace

from ..messages import Prompt
from .dialect import PER_CHAT_QUIRKS
from .guesses import IMAGES, TOOL_RESULTS
from .learned import Learned

MAX_ACCEPTED_PARTS = 2000

_IMAGES_LEFT_OUT, _NO_IMAGES, _JSON = "quirk bad_image", "quirk no_images", "protocol json"
_PER_CHAT = {f"quirk {quirk}" for quirk in PER_CHAT_QUIRKS}


def learn(
    known: Learned, changes: set[str], unsure: set[str], parts: set[str], prompt: Prompt
) -> Learned:
    """`changes` are the rules that led to the reply, and `parts` are what its request held."""
    accepted = known.accepted | parts if len(known.accepted) < MAX_ACCEPTED_PARTS else parts
    disproved = {f"refused {part}" for part in parts}
    disproved |= {_NO_IMAGES} if IMAGES in parts else set()
    disproved |= {_JSON} if TOOL_RESULTS in parts else set()
    suspected = {each: sign for each, sign in known.suspected.items() if each not in disproved}
    kept = changes - unsure
    for rule in changes & unsure - _PER_CHAT:
        if suspected.pop(rule, None) is None:
            suspected[rule] = ""
        else:
            kept.add(rule)
    if _IMAGES_LEFT_OUT in changes & unsure and IMAGES not in accepted:
        # One broken image is refused again and again, so only another image counts as twice.
        image = next(each for message in prompt.messages for each in message.images)
        sign = hashlib.sha256(image.data).hexdigest()[:4]
        if suspected.setdefault(_NO_IMAGES, sign) != sign:
            kept.add(_NO_IMAGES)
    dialect = known.dialect.with_rules(kept - _PER_CHAT)
    return replace(known, dialect=dialect, accepted=frozenset(accepted), suspected=suspected)
