"""`stepglass try`: ask a step again, and show how the replies vary."""

from argparse import Namespace

from ..base.language import tr
from ..base.records import Json
from ..chats.engine import Engine
from ..chats.try_step import StepReply, StepRetry
from ..inspection.reply_groups import (
    content_of,
    decision_of,
    describe_replies,
    describe_variant,
    group_replies,
)
from ..log.journal import Waiting
from .terminal import keep_stdout_for_json, print_json, say, show_progress, warn


async def try_step(engine: Engine, arguments: Namespace) -> int:
    retry = StepRetry(engine, engine.chat(arguments.chat), arguments.step)
    replies: list[StepReply] = []

    def progress(text: str = "", done: float | None = None) -> None:
        count = tr("{done} of {times} tries are done.", done=len(replies), times=arguments.times)
        show_progress(Waiting(text, done).line if text else count)

    def replied(reply: StepReply) -> None:
        replies.append(reply)
        progress()

    try:
        with keep_stdout_for_json(arguments.json):  # a tool's file may print as it loads
            changes = arguments.agent, arguments.profile, arguments.temperature
            options = await retry.changed(await retry.options_then(), *changes)
            progress()
            await retry.ask(options, arguments.times, replied, progress)
    finally:
        show_progress("")
    errors = dict.fromkeys(each.error for each in replies if each.error)
    for error in errors:
        warn(error)
    if arguments.json:
        print_json([_as_json(each) for each in replies])
    else:
        _print_groups(StepReply.of(retry.step), replies)
    return 1 if errors else 0


def _as_json(tried: StepReply) -> Json:
    extra = {"stage": tried.stage, "error": tried.error, "cut_off": tried.reply.cut_off}
    calls = [call._asdict() for call in tried.calls]
    return {"text": tried.reply.text, "calls": calls} | {k: v for k, v in extra.items() if v}


def _print_groups(original: StepReply, replies: list[StepReply]) -> None:
    say(tr("The original: {reply}", reply=describe_replies([original])))
    for group in group_replies(replies, decision_of):
        say(f"{len(group):>3} × {describe_replies(group)}")
        if len(variants := group_replies(group, content_of)) > 1:
            for variant in variants:
                say(f"{len(variant):>7} × {describe_variant(variant[0], group)}")
