"""Explains why a step went wrong, using rules over the log. No model is called."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from ..base.language import tr
from ..base.text import one_line
from ..log import events as e
from ..log.entries import Call, Step
from ..log.history import History
from . import lookback
from .claims import Claim, find_claims, has_phrase
from .totals import request_size, tokens_in

REPEAT_LOOKBACK_CALLS = 20  # how far back we look for the same call
GROWTH_STEPS = 3
FAST_GROWTH_TOKENS = 12_000  # tokens over those steps, or a quarter of the budget if that is less
MIN_TRUNCATED_TOKENS = 4096  # Ollama's default context: nothing shorter gets cut


@dataclass(frozen=True)
class Diagnosis:
    kind: str
    title: str
    cause: str
    remedy: str
    call: str = ""  # the call that it is about, if it is about one


Diagnoses = Iterator[Diagnosis]


def diagnose(history: History, step: Step) -> list[Diagnosis]:
    """Apply every rule to a step. The look-back is limited, so a long chat is no slower."""
    rules = (
        _model_timeouts,
        _truncated_prompt,
        _fast_growth,
        _unreadable_reply,
        _tools_unused,
        _false_claim,
    )
    found = [each for rule in rules for each in rule(history, step)]
    before = list(islice(lookback.turn_before(history, step), REPEAT_LOOKBACK_CALLS))
    recent = deque(
        (call for each in reversed(before) for call in each.calls), REPEAT_LOOKBACK_CALLS
    )
    for call in step.calls:
        found += [
            *_failed_call(call),
            *_repeated_call(call, recent),
            *_oversized_result(step, call),
        ]
        recent.append(call)
    return found


def _failed_call(call: Call) -> Diagnoses:
    reading, tool, error = call.reading, one_line(call.name, 60), one_line(call.result, 240)
    if reading and reading.dropped:
        names = one_line(", ".join(reading.dropped), 120)
        yield Diagnosis(
            "dropped_arguments",
            tr("Arguments were dropped"),
            tr("{tool} has no argument {names}, so that was left out.", tool=tool, names=names),
            tr("Check that the result still fits the request. If not, fork and edit it."),
            call.id,
        )
    if reading and reading.unknown:
        yield Diagnosis(
            "unknown_tool",
            tr("Unknown tool"),
            tr("The model called {tool}, which it made up or which is switched off.", tool=tool),
            tr("Switch the tool on if it exists, or fork with a stronger model."),
            call.id,
        )
    elif reading and reading.problem and call.edited is None:
        yield Diagnosis(
            "unreadable_arguments",
            tr("Unreadable arguments"),
            tr("The call to {tool} was cut off, malformed or lacked an argument.", tool=tool),
            tr("Raise the reply token limit if it was cut off, or fork with a stronger model."),
            call.id,
        )
    elif call.status == "error" and has_phrase("timed_out", error):
        yield Diagnosis(
            "timeout",
            tr("A tool timed out"),
            tr("{tool}, or the service behind it, did not answer in time.", tool=tool),
            tr("Check the connection, or raise tool_seconds in Settings."),
            call.id,
        )
    elif call.status == "error":
        yield Diagnosis(
            "failing_tool",
            tr("A tool failed"),
            f"{tool}: {error}",
            tr("Try it by hand in Tools, or fork here and write the result yourself."),
            call.id,
        )


def _repeated_call(call: Call, recent: deque[Call]) -> Diagnoses:
    """Repeating a tool call is not a problem if its result has changed."""
    if call.arguments is None:
        return
    for other in reversed(recent):
        same = (other.name, other.arguments) == (call.name, call.arguments)
        if same and (other.decision or (not call.open and other.result == call.result)):
            yield Diagnosis(
                "repeated_call",
                tr("Repeated tool call"),
                tr(
                    "The model made the same tool call in step {step}. "
                    "It probably did not understand the result.",
                    step=other.step,
                ),
                tr("Fork with a clearer result or request, or with a stronger model."),
                call.id,
            )
            return


def _oversized_result(step: Step, call: Call) -> Diagnoses:
    if step.request and (size := tokens_in(call.result)) > step.request.sizing.budget / 4:
        yield Diagnosis(
            "flood",
            tr("A tool result is too large"),
            tr(
                "It holds about {size:,} tokens, against a budget of {budget:,}. "
                "The model is shown only its start.",
                size=size,
                budget=step.request.sizing.budget,
            ),
            tr("Ask for a smaller part, or fork here and keep only what matters."),
            call.id,
        )


def _model_timeouts(history: History, step: Step) -> Diagnoses:
    ends = (attempt.ended for attempt in step.attempts)
    if count := sum(isinstance(end, e.ModelFailed) and end.fault.kind == "timeout" for end in ends):
        yield Diagnosis(
            "timeout",
            tr("The model timed out"),
            tr(
                "The endpoint did not respond in {count} of {tries} attempts. "
                "It is overloaded, or the model is slow to start.",
                count=count,
                tries=len(step.attempts),
            ),
            tr("Raise timeout_seconds for this profile in Settings, or try again later."),
        )


def _truncated_prompt(history: History, step: Step) -> Diagnoses:
    request, counted = step.request, step.usage.input
    if not request or not counted or request.sizing.estimate <= MIN_TRUNCATED_TOKENS:
        return
    sent, stalled = request.sizing.estimate, False
    before = lookback.previous_reply(history, step)
    if before and before.request and before.request.model == request.model and before.usage.input:
        grew = sent - before.request.sizing.estimate
        stalled = grew > 500 and counted <= before.usage.input and counted < sent * 0.9
    if stalled or counted + (step.usage.cached or 0) < sent / 2:
        yield Diagnosis(
            "cut_prompt",
            tr("The endpoint seems to have cut the prompt"),
            tr(
                "About {sent:,} tokens were sent, and it counted {counted:,}. "
                "The model may not have seen the system prompt or the earlier chat.",
                sent=sent,
                counted=counted,
            ),
            tr(
                "Raise the server's context size (for Ollama, set OLLAMA_CONTEXT_LENGTH), "
                "or lower this profile's context size to match it."
            ),
        )


def _fast_growth(history: History, step: Step) -> Diagnoses:
    if not step.request or step.purpose != "reply":
        return
    alike = (
        each
        for each in lookback.turn_before(history, step)
        if lookback.same_conversation(each, step)
    )
    steps = [step, *islice(alike, GROWTH_STEPS)]
    sizes = [request_size(each)[0] for each in reversed(steps)]
    fast = min(step.request.sizing.budget / 4, FAST_GROWTH_TOKENS)
    gains = sorted(later - earlier for earlier, later in pairwise(sizes))
    # One large result is not a trend, so most of the steps must have added tokens.
    if len(gains) == GROWTH_STEPS and sum(gains) > fast and gains[1] > fast / 6:
        yield Diagnosis(
            "growth",
            tr("Tokens are growing fast"),
            tr(
                "In {count} steps the request grew from {first:,} to {last:,} tokens, "
                "and each step sends all of it again.",
                count=GROWTH_STEPS,
                first=sizes[0],
                last=sizes[-1],
            ),
            tr("Narrow the task, summarise the chat, or set max_tokens in Settings."),
        )


def _unreadable_reply(history: History, step: Step) -> Diagnoses:
    if step.reply.problem == "unreadable":
        yield Diagnosis(
            "unreadable_arguments",
            tr("Unreadable action"),
            tr("The model's JSON was cut off or malformed, so nothing ran."),
            tr("Raise the reply token limit if it was cut off, or fork with a stronger model."),
        )


def _tools_unused(history: History, step: Step) -> Diagnoses:
    """Most chats need no tool, so this rule requires evidence that one was needed."""
    first_call = next(iter(history.calls.values()), None)
    if not step.request or not step.request.tools:
        return
    if first_call and first_call.step <= step.number:
        return
    goal = lookback.goal_of(history, step)
    needed = has_phrase("helpless", step.text) or bool(goal and has_phrase("live", goal.text))
    asks_back = step.text.rstrip().endswith(("?", "？")) and not has_phrase("helpless", step.text)
    if step.reply.problem == "markup" or (step.is_answer and needed and not asks_back):
        native = step.request.protocol == "native"
        yield Diagnosis(
            "tools_unused",
            tr("The model uses no tools"),
            tr(
                "Tools were offered and one seems to be needed, but none has been called. "
                "This model or endpoint may not support them."
            ),
            tr("Choose the JSON action protocol for this profile, or fork with another model.")
            if native
            else tr("Name the tool in your message, or fork with a stronger model."),
        )


def _false_claim(history: History, step: Step) -> Diagnoses:
    if not step.is_answer or step.purpose != "reply":
        return
    for claim in find_claims(step.text):
        if contradiction := _contradiction(history, step, claim):
            quote = tr("It says “{claim}”", claim=one_line(claim.sentence, 160))
            yield Diagnosis(
                "false_claim",
                tr("The answer claims an action that did not happen"),
                f"{quote} {contradiction}",
                tr("Do not rely on it. Ask again, or fork with a stronger model."),
            )
            return


def _contradiction(history: History, step: Step, claim: Claim) -> str:
    """Return what in the log contradicts a claim, or "" if nothing does."""
    goal, steps = lookback.goal_of(history, step), lookback.steps_before(history, step)
    does = f"does_{claim.action}"
    turn = [call for each in steps if not goal or each.seq > goal.seq for call in each.calls]
    tried = [call for call in turn if (call.plan or call.supplied) and has_phrase(does, call.name)]
    if any(_supports_claim(call, claim) for call in tried):
        return ""
    if tried:
        return _explain_outcome(tried[0])
    if claim.action == "other" or any(call.effect and not _is_known_write(call) for call in turn):
        return ""  # a third-party tool may have done it
    if has_phrase("earlier", claim.sentence) or (goal and has_phrase("earlier", goal.text)):
        past = (call for each in steps for call in each.calls if has_phrase(does, call.name))
        elsewhere = history.inherited and history.inherited.later_effects
        if elsewhere or any(_supports_claim(call, claim) for call in past):
            return ""
    return tr("But no tool did that.")


def _is_known_write(call: Call) -> bool:
    return call.name in ("send_email", "save_note", "write_file")


def _is_draft(call: Call) -> bool:
    return call.name == "send_email" and bool(call.outcome and call.outcome.file)


def _supports_claim(call: Call, claim: Claim) -> bool:
    happened = call.settled.happened if call.settled else call.effect and call.status == "ok"
    return happened and not (claim.action == "mail" and _is_draft(call))


def _explain_outcome(call: Call) -> str:
    if call.status == "rejected":
        return tr("But you rejected {tool}.", tool=call.name)
    if _is_draft(call):
        return tr("But the mail was only saved as a draft.")
    if call.needs_settling:
        return tr("But it is not known whether {tool} took effect.", tool=call.name)
    return tr("But {tool} failed or did not run.", tool=call.name)
