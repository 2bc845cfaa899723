"""How many tokens a request may hold, learned from what the provider said about earlier ones."""

from dataclasses import dataclass

from ..log.entries import Step
from ..log.events import Sizing
from ..models.messages import Model

MIN_TRIED_TOKENS = 1000  # however small a limit the endpoint seems to have, try with this much chat


@dataclass(frozen=True)
class Budget:
    window: int
    scale: float  # the provider's count over our estimate
    configured: int
    reply_tokens: int | None

    @property
    def tokens(self) -> int:
        """The window, less room for the reply."""
        wanted = self.reply_tokens or min(self.window // 5, 4096)
        return self.window - min(wanted, self.window // 2)

    def room(self, fixed: int) -> int:
        """What is left for the chat, by our estimate, beside the instructions and the tools."""
        believed = int(self.tokens / self.scale) - fixed
        stated = Budget(self.configured, self.scale, self.configured, self.reply_tokens)
        return max(believed, min(MIN_TRIED_TOKENS, int(stated.tokens / self.scale) - fixed))

    def sizing(self, estimate: int) -> Sizing:
        return Sizing(estimate, self.scale, self.window, self.tokens, self.configured)


def budget_for(model: Model, steps: list[Step], steps_before: int) -> Budget:
    """Go by this model's latest step that was answered, or that overflowed in this run."""
    profile = model.profile
    window, scale = model.context_tokens, 1.0
    for step in reversed(steps[-50:]):
        asked = step.request
        if not asked or (asked.profile, asked.model) != (profile.name, profile.model):
            continue
        overflowed = (
            step.failure and step.failure.fault.kind == "context" and step.number > steps_before
        )
        if asked.sizing.configured == profile.context_tokens and (
            step.status == "ok" or overflowed
        ):
            learned, scale = _lesson(step, asked.sizing)
            window = min(window, learned)
            break
    return Budget(window, scale, profile.context_tokens, profile.max_reply_tokens)


def _lesson(step: Step, sizing: Sizing) -> tuple[int, float]:
    fault = step.failure.fault if step.failure else None
    counted = fault.prompt_tokens if fault else step.usage.input
    ratio, scale = (counted or 0) / max(sizing.estimate, 1), sizing.scale
    # A count far below ours means a prompt that was cut. Small drifts are ignored, since a new
    # scale moves the page breaks, and so costs the provider's prompt cache.
    if ratio > scale or 0.5 < ratio < scale * 0.8:
        scale = round(min(max(ratio * 1.04, 0.8), 3.0), 2)
    if fault is None:
        return sizing.window, scale
    refused = int(sizing.estimate * scale)
    named = fault.context_limit
    return min(sizing.window, named if named and named < refused else int(refused * 0.8)), scale
