"""The failures that we expect, and can explain."""


class StepglassError(Exception):
    """A failure whose message names the cause and the fix, in the user's language."""


class UsageError(StepglassError):
    """The request itself is wrong, and asking again will not help."""


class NotFound(StepglassError):
    """There is no such chat, step or call."""


class Busy(StepglassError):
    """The chat is running, here or in another process."""


class OutcomeUnknown(StepglassError):
    """A side effect was started, and we cannot tell whether it happened."""
