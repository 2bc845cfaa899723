"""A secret of any length in the keyring. Windows holds only 1,280 characters in one entry."""

from itertools import count

from ...config.keys import Keys

PART_CHARS = 1000
# With a mark in front, a short last part is not masked wherever a model says it.
_MORE, _LAST = "more of the secret=", "end of the secret="


class LongSecret:
    def __init__(self, keys: Keys, name: str) -> None:
        self._keys, self._name = keys, name
        self.is_unsaved = False  # no keyring took it, so it lasts for this run only

    async def read(self) -> str:
        text = ""
        for number in count():
            part = await self._keys.get(f"{self._name}:{number}")
            if not part.startswith(_MORE):
                break
            text += part.removeprefix(_MORE)
        return text + part.removeprefix(_LAST) if part else ""

    async def write(self, text: str) -> None:
        """An empty text removes the secret."""
        starts = range(0, len(text), PART_CHARS)
        saved = []
        for number, start in enumerate(starts):
            part = (_LAST if start == starts[-1] else _MORE) + text[start : start + PART_CHARS]
            saved.append(await self._keys.save(f"{self._name}:{number}", part))
        self.is_unsaved = not all(saved)
        for number in count(len(starts)):
            if not await self._keys.get(f"{self._name}:{number}"):
                break
            await self._keys.save(f"{self._name}:{number}", "")
