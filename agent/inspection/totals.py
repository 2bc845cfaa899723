"""Adds up tokens and cost. Where the provider gave no count, our estimate is marked `~`."""

import json
from collections import Counter
from dataclasses import dataclass, field

from ..base.language import tr
from ..base.tokens import estimate_tokens
from ..log.entries import Step
from .formatting import format_duration

SAMPLE_CHARS = 20_000  # a longer text is estimated from its start


def tokens_in(text: str) -> int:
    """Estimate the tokens in a text, in constant time."""
    return round(estimate_tokens(text[:SAMPLE_CHARS]) * max(len(text) / SAMPLE_CHARS, 1))


def format_tokens(tokens: int, estimated: bool) -> str:
    return f"{'~' if estimated else ''}{tokens:,}"


def format_tokens_short(tokens: int, estimated: bool) -> str:
    """Format a token count for a narrow column, as in 12k."""
    if tokens < 10_000:
        return format_tokens(tokens, estimated)
    short = f"{tokens / 1000:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M"
    return f"{'~' if estimated else ''}{short}"


def request_size(step: Step) -> tuple[int, bool]:
    """Return the tokens of a step's request, and whether that number is an estimate."""
    if step.usage.input is not None:
        return step.usage.input, False
    sizing = step.request.sizing if step.request else None
    return round(sizing.estimate * sizing.scale) if sizing else 0, True


@dataclass
class Totals:
    steps: int = 0
    seconds: float = 0  # of work: waiting for the user does not count
    input: int = 0
    cached: int = 0
    output: int = 0
    reasoning: int = 0
    estimated: bool = False  # some of the counts are estimates
    cost: Counter[str] = field(default_factory=Counter)  # in millionths, by currency
    unpriced: bool = False  # some steps had no prices, so the cost is a lower bound

    def count(self, step: Step) -> None:
        """A request that got no reply is not billed, so it adds no tokens."""
        self.steps += 1
        if step.request is None or step.status not in ("ok", "stopped"):
            return
        reply, usage = step.reply, step.usage
        sent, guessed = request_size(step)
        written = usage.output
        if written is None:
            parts = [reply.text, reply.reasoning, *(call.name + call.raw for call in reply.calls)]
            parts += [json.dumps({"tools": reply.planned})] if step.stage == "plan" else []
            written, guessed = sum(map(tokens_in, parts)), True
        written += usage.unlisted
        cached = usage.cached or 0
        self.input += sent
        self.cached += cached
        self.output += written
        self.reasoning += usage.reasoning or usage.unlisted
        self.estimated |= guessed
        if prices := step.request.prices:
            price = max(sent - cached, 0) * prices.input + cached * prices.cached
            self.cost[prices.currency] += round(price + written * prices.output)
        else:
            self.unpriced = True

    def text(self) -> str:
        steps = tr("1 step") if self.steps == 1 else tr("{count:,} steps", count=self.steps)
        return " · ".join([steps, *self.parts()])

    def parts(self) -> list[str]:
        parts = []
        if self.input or self.output:
            parts.append(tr("{count} tokens in", count=format_tokens(self.input, self.estimated)))
            parts += [tr("{count:,} cached", count=self.cached)] if self.cached else []
            parts.append(tr("{count} out", count=format_tokens(self.output, self.estimated)))
            parts += [tr("{count:,} reasoning", count=self.reasoning)] if self.reasoning else []
        parts += [format_duration(self.seconds)] if self.seconds else []
        sign = "≥" * self.unpriced + "~" * self.estimated
        return parts + [f"{sign}{unit}{_money(cost / 1e6)}" for unit, cost in self.cost.items()]


def _money(value: float) -> str:
    return f"{value:,.2f}" if value >= 1 or not value else f"{value:.{4 if value >= 1e-3 else 6}f}"
