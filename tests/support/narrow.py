"""A scripted model with a small context, which counts tokens in a way of its own."""

import json

from .endpoint import refuses, says


def count(request):
    text = json.dumps([request["messages"], request.get("tools")], ensure_ascii=False)
    wide = sum(char > "\u2e7f" for char in text)
    return wide + (len(text) - wide) // 4


class Narrow:
    """Give it as `endpoint.otherwise`. `reply(step)` returns the text and calls of each step."""

    def __init__(self, limit, reply, names_its_limit=True, summary="摘要：已经读了许多页。"):
        self.limit, self.reply, self.summary = limit, reply, summary
        self.names_its_limit = names_its_limit
        self.steps = self.refusals = self.summaries = 0

    def __call__(self, request):
        size = count(request)
        if size > self.limit:
            self.refusals += 1
            if not self.names_its_limit:
                return refuses(500, "Context size has been exceeded.")
            return refuses(
                400,
                f"This model's maximum context length is {self.limit} tokens. "
                f"However, you requested {size} tokens.",
            )
        if "Write a short summary" in request["messages"][-1]["content"]:
            self.summaries += 1
            return says(self.summary, usage=(size, 20)) if self.summary else refuses(400, "No.")
        self.steps += 1
        return says(*self.reply(self.steps), usage=(size, 20))
