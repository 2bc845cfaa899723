"""Change one line of JSON so that it stays JSON. Changes to bytes seldom get past the decoder."""

import json
import random

ODD_VALUES = [
    *(None, True, False, 0, 1, 2, -1, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308, -1e308, 1e15),
    *("", " ", "\0", "\ud800", "{", "{}", [], [[]], [None], [{}], {}, {"": {}}),
    *(float("nan"), ["\ud800", float("inf")], json.loads("[" * 300 + "]" * 300)),
]


def mutate(data, words, seed):
    """Return the changed input, or b"" to leave this turn to libFuzzer."""
    chance, lines = random.Random(seed), data.split(b"\n")
    at, choice = chance.randrange(len(lines)), chance.random()
    if choice < 0.3:
        return b""
    if choice < 0.4:
        lines.insert(chance.randrange(len(lines)), lines[at])
    elif choice < 0.5:
        del lines[at]
    else:
        prefix, brace, rest = lines[at].partition(b"{")
        try:
            document = _changed(json.loads(brace + rest), chance, words)
            lines[at] = prefix + json.dumps(document).encode()
        except (ValueError, RecursionError):
            return b""
    return b"\n".join(lines)


def _changed(value, chance, words):
    if isinstance(value, dict) and chance.random() < 0.9:
        key = chance.choice(list(value) if value and chance.random() < 0.8 else words)
        if chance.random() < 0.1:
            return {name: each for name, each in value.items() if name != key}
        return value | {key: _changed(value.get(key), chance, words)}
    if isinstance(value, list) and value and chance.random() < 0.8:
        at = chance.randrange(len(value))
        return [*value[:at], _changed(value[at], chance, words), *value[at + 1 :]]
    return chance.choice(ODD_VALUES if chance.random() < 0.7 else words)
