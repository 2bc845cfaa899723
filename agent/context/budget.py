"""How many tokens a request may hold, learned from the provider's earlier replies."""

from dataclasses import dataclass

from ..config.settings import Profile
from ..log.entries import Step
from ..log.events import Sizing

MIN_TRIED_TOKENS = 1000  # we try this much chat even if the endpoint's limit seems smaller


@dataclass(frozen=True)
class Budget:
    window: int
    scale: float  # the provider's token count divided by our estimate
    configured: int
    reply_tokens: int | None
    max_tokens: int | None = None  # for this run only, after a request with too many bytes

    @property
    def tokens(self) -> int:
        """The context window, minus the tokens that are kept for the reply."""
        wanted = self.reply_tokens or min(self.window // 5, 4096)
        return min(self.window - min(wanted, self.window // 2), self.max_tokens or self.window)

    def room(self, fixed: int) -> int:
        """The estimated tokens left for the chat, after `fixed` for the system prompt and tools."""
        learned = int(self.tokens / self.scale) - fixed
        stated = Budget(self.configured, self.scale, self.configured, self.reply_tokens)
        return max(learned, min(MIN_TRIED_TOKENS, int(stated.tokens / self.scale) - fixed))

    def sizing(self, estimate: int) -> Sizing:
        return Sizing(estimate, self.scale, self.window, self.tokens, self.configured)


def budget_for(profile: Profile, window: int, steps: list[Step], steps_before: int) -> Budget:
    """Learn from this model's latest step that was answered, or was too long in this run."""
    scale = 1.0
    for step in reversed(steps[-50:]):
        request = step.request
        if not request or (request.profile, request.model) != (profile.name, profile.model):
            continue
        overflowed = (
            step.failure and step.failure.fault.kind == "context" and step.number > steps_before
        )
        if request.sizing.configured == profile.context_tokens and (
            step.status == "ok" or overflowed
        ):
            learned, scale = _learn_from(step, request.sizing)
            window = min(window, learned)
            break
    max_tokens = _within_body_size(steps[steps_before:], scale)
    return Budget(window, scale, profile.context_tokens, profile.max_reply_tokens, max_tokens)


def _within_body_size(steps: list[Step], scale: float) -> int | None:
    """A limit on bytes says nothing of the model's window, so no later run inherits this."""
    refused = (
        step.request.sizing.estimate
        for step in steps
        if step.status == "failed"
        if step.request and step.failure and step.failure.fault.kind == "body_size"
    )
    return int(min(refused, default=0) * scale * 0.7) or None


def _learn_from(step: Step, sizing: Sizing) -> tuple[int, float]:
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
    stated_limit = fault.context_limit
    return min(
        sizing.window,
        stated_limit if stated_limit and stated_limit < refused else int(refused * 0.8),
    ), scale
