"""Choose what follows each failed attempt at one request: a change, a wait, or the end."""

import random
from dataclasses import dataclass

from ...base.language import tr
from ...base.records import Json
from ...config.settings import Profile
from ..messages import Prompt
from .adaptations import Change, adaptations, differences
from .dialect import Dialect
from .failures import MAX_WAIT_SECONDS, RequestFailure
from .guesses import guesses, may_hide_a_refusal, without_additions, without_images

MAX_ATTEMPTS = 3
MAX_CHANGES = 12
BACKOFF_SECONDS = 0.5
RATE_LIMIT_BACKOFF = (4, 16, 40, 64)  # times BACKOFF_SECONDS: together, just over a minute


@dataclass(frozen=True)
class Retry:
    wait: float = 0
    change: str = ""  # what the next attempt does differently, in the user's language


class Recovery:
    def __init__(
        self,
        profile: Profile,
        prompt: Prompt,
        dialect: Dialect,
        accepted: frozenset[str],
        waits_for_rate_limit: bool,
    ) -> None:
        self.dialect = dialect  # that of the next attempt
        self.unsure: set[str] = set()  # the rules that no clear words of the endpoint support
        self._profile, self._prompt, self._accepted = profile, prompt, accepted
        self._waits_for_rate_limit = waits_for_rate_limit
        self._tried, self._attempts = [dialect], 1
        self._candidates: list[Change] = []
        self._guesses: list[Dialect] = []
        self._before_guesses: Dialect | None = None
        self._guessed_kind = ""  # of the failure that the guesses are for

    def after(self, failure: RequestFailure, sent: Json) -> Retry | None:
        """Return how to go on, or None to give up. This may make the failure's kind more exact."""
        # If the endpoint lacks the other format, try the previous refusal's other candidates.
        remaining = self._candidates if failure.kind == "address" else []
        self._candidates = [*adaptations(failure, self.dialect, sent, self._prompt), *remaining]
        change = next((each for each in self._candidates if self._is_new(each.dialect)), None)
        retry = self._adapt(change) if change else self._wait(failure) or self._guess(failure, sent)
        if self._candidates and failure.kind in ("refused", "server"):
            failure.kind = "parameter"
        elif change and failure.kind in ("address", "model", "context"):
            is_bare_404 = len(self._candidates) == 1 and change.dialect.api != self._tried[0].api
            failure.kind = "address" if is_bare_404 and failure.kind == "address" else "parameter"
        return retry

    def _is_new(self, dialect: Dialect) -> bool:
        is_new = dialect.with_profile(self._profile) not in self._tried
        return is_new and len(self._tried) <= MAX_CHANGES

    def _adapt(self, change: Change) -> Retry:
        old, self.dialect = self.dialect, change.dialect.with_profile(self._profile)
        self._tried.append(self.dialect)
        if not change.is_clear:
            self.unsure |= self.dialect.rules() - old.rules()
        return Retry(0, " ".join(differences(old, self.dialect)))

    def _wait(self, failure: RequestFailure) -> Retry | None:
        if (wait := retry_wait(failure, self._attempts, self._waits_for_rate_limit)) is None:
            return None
        self._attempts += 1
        return Retry(wait)

    def _guess(self, failure: RequestFailure, sent: Json) -> Retry | None:
        if self._before_guesses is None:
            # After a 404 the other wire format was tried in vain, so go back to the first.
            self._before_guesses = self._tried[0] if failure.status == 404 else self.dialect
            self._guesses = self._guesses_for(failure, self._before_guesses, sent)
            self._guessed_kind = failure.kind
            lead = tr("The cause is not known, so Stepglass tries once more.")
        elif failure.kind in ("refused", self._guessed_kind):
            lead = tr("That did not help, so Stepglass tries this in its place.")
        else:
            return None
        if not (guess := next(filter(self._is_new, self._guesses), None)):
            return None
        self.dialect = self._before_guesses
        # Any other kind of failure may simply have passed, so it does not count towards a rule.
        change = self._adapt(Change(guess, is_clear=failure.kind != "refused")).change
        return Retry(0, f"{lead} {change}")

    def _guesses_for(self, failure: RequestFailure, dialect: Dialect, sent: Json) -> list[Dialect]:
        prompt, accepted = self._prompt, self._accepted
        if found := guesses(failure, dialect, sent, prompt, accepted):
            return found
        if prompt.after_refusal and may_hide_a_refusal(failure.kind, failure.status):
            return without_additions(dialect, prompt, accepted)
        return without_images(dialect, prompt) if self._may_hide_an_image_refusal(failure) else []

    def _may_hide_an_image_refusal(self, failure: RequestFailure) -> bool:
        """Some servers crash on an image. And an address and key that have worked are not wrong."""
        if (failure.kind, failure.status) in (("address", 404), ("key", 403)):
            return bool(self._accepted) and not failure.says("key")
        return (failure.kind, failure.status) == ("server", 500)


def retry_wait(
    failure: RequestFailure, attempts: int, waits_for_rate_limit: bool = False
) -> float | None:
    """Return the seconds to wait before the next attempt, or None to give up.

    With `waits_for_rate_limit`, a per-minute limit is waited out even if no wait is named.
    """
    retry_after = failure.retry_after
    if not failure.retryable or (retry_after or 0) > MAX_WAIT_SECONDS:
        return None
    if waits_for_rate_limit and failure.kind == "rate" and retry_after is None:
        if attempts > len(RATE_LIMIT_BACKOFF):
            return None
        return BACKOFF_SECONDS * RATE_LIMIT_BACKOFF[attempts - 1] * random.uniform(1, 1.1)
    if attempts >= MAX_ATTEMPTS:
        return None
    backoff: float = BACKOFF_SECONDS * 2 ** (attempts - 1) * random.uniform(0.8, 1.2)
    return backoff if retry_after is None else retry_after + backoff / 10
