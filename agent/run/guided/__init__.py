"""The guided protocol: small questions for a small model, in place of one large one.

A small model cannot choose tools and speak well under one prompt. So each message goes through
three stages, and each request is a step of its own:

    plan    Which tools does this request need? None, or a few names.
    fill    What are the arguments of the next planned call? Once for each call.
    speak   Answer the user from the results, with no tool list and no JSON in sight.
"""

from .stages import GuidedStep, next_step, overhead, warm_up_prompts
from .turns import result_language

__all__ = ["GuidedStep", "next_step", "overhead", "result_language", "warm_up_prompts"]
