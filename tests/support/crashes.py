"""Kill a run with effects at a chosen moment, resume it, and check what the world saw."""

import asyncio
import multiprocessing
import os
import random
import signal
import sys
from collections import Counter

from stepglass import tool
from stepglass.chats import Decision
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log.store import Store
from stepglass.tools.builtin.files import batch

from .endpoint import says

# Children are forked from a clean process that has done the slow imports once.
# Windows cannot fork, and its `os.kill` ends a process at once, with the signal as its exit code.
if sys.platform == "win32":
    PROCESSES, KILL = multiprocessing.get_context("spawn"), signal.SIGTERM
else:
    PROCESSES, KILL = multiprocessing.get_context("forkserver"), signal.SIGKILL
    PROCESSES.set_forkserver_preload(
        [__name__, "openai", "aiosmtplib", "pydantic.main", "filelock"]
    )


class Scenario:
    """A seeded job: mails, notes and a tool that appends, some of them by a sub-agent."""

    def __init__(self, seed):
        dice = random.Random(seed)
        kinds = ["send_email", "save_note", "append", dice.choice(["send_email", "append"])]
        dice.shuffle(kinds)
        self.effects = [(kind, f"mark{number}") for number, kind in enumerate(kinds)]
        self.rejected = dice.choice([mark for kind, mark in self.effects if kind != "send_email"])
        cut = dice.randint(1, 2)
        calls = [_call(*effect) for effect in self.effects]
        self.parent = [[("calculate", {"expression": "1+1"}), *calls[:cut]], calls[cut:3]]
        self.parent[1].append(("delegate", {"task": "Do the rest."}))
        self.child = [calls[3:]]

    def reply(self, request):
        messages = request["messages"]
        steps = self.child if "sub-agent" in messages[0]["content"] else self.parent
        done = sum("tool_calls" in message for message in messages)
        return says("", *steps[done]) if done < len(steps) else "Finished."


def _call(kind, mark):
    return kind, {
        "send_email": {"to": "lin@example.com", "subject": mark, "body": "Hello."},
        "save_note": {"title": mark, "content": "Hello."},
        "append": {"mark": mark},
    }[kind]


def _mark(call):
    return next(value for value in call.arguments.values() if value.startswith("mark"))


def live(root, url, rejected, die_at, together):
    """Start or resume the home's one chat and see it through, unless killed first.

    Moment 2n - 1 is just before the nth write to the log, and moment 2n just after it.
    With `together`, the changes of a reply are decided at once, as in the window.
    """
    os.environ.update(LLM_API_URL=url, LLM_MODEL_NAME="scripted")
    append_events, moments = Store.append, iter(range(1, 10**6))

    def moment():
        if next(moments) == die_at:
            os.kill(os.getpid(), KILL)

    def mortal_append(*args):
        moment()
        missed = append_events(*args)
        moment()
        return missed

    @tool
    def append(mark: str):
        with (root / "appended").open("a") as file:
            file.write(f"{mark}\n")

    async def work():
        engine = Engine(Home(root), tools=[append])
        chat = next((engine.chat(row.id) for row in engine.chats()), None) or engine.new_chat()
        await (chat.resume() if chat.history.messages else chat.send("Do it all."))
        while chat.history.waiting:
            call = chat.history.waiting[0]
            if together:
                changes, _ = await chat.review.changes(call)
                ticked = [each for each in changes if _mark(each) != rejected]
                for each in ticked:
                    (root / f"approved-{_mark(each)}").touch()
                await chat.decide([Decision(x, x if x in ticked else None) for x in changes])
            elif _mark(call) == rejected:
                await chat.reject(call.id)
            else:
                (root / f"approved-{_mark(call)}").touch()
                await chat.approve(call.id)
        await engine.close()

    Store.append = mortal_append
    asyncio.run(work())


def die_in_a_batch(root, url, renames):
    """Approve the reply's batch of moves or deletions, and die after that many renames."""
    os.environ.update(LLM_API_URL=url, LLM_MODEL_NAME="scripted")
    rename, done = batch.rename_without_replacing, []

    def mortal_rename(source, target):
        if len(done) < renames:
            done.append(rename(source, target))
        if len(done) == renames:
            os.kill(os.getpid(), KILL)

    async def work():
        chat = Engine(Home(root)).new_chat()
        await chat.send("Tidy up.")
        await chat.approve(chat.history.waiting[0].id)

    batch.rename_without_replacing = mortal_rename
    asyncio.run(work())


def crash_and_resume(root, endpoint, mail, seed, die_at, together=False):
    """`die_at` is a moment, or "smtp". Returns how many outcomes are unknown; None if it lived."""
    scenario = Scenario(seed)
    root.mkdir()
    (root / "settings.toml").write_text(mail.settings, "utf-8")
    endpoint.otherwise, mail.after_data = scenario.reply, "hang" if die_at == "smtp" else "accept"
    mail.received.clear()
    mail.got_data.clear()
    job = root, endpoint.url, scenario.rejected
    doomed = PROCESSES.Process(target=live, args=(*job, die_at, together))
    doomed.start()
    if die_at == "smtp":
        assert mail.got_data.wait(60)
        doomed.kill()
    doomed.join()
    assert doomed.exitcode in (0, KILL, -KILL)
    before = _check(root, mail, finished=False)
    assert before is not None or die_at == 1, "the chat was lost"
    mail.after_data = "accept"
    survivor = PROCESSES.Process(target=live, args=(*job, None, together))
    survivor.start()
    survivor.join()
    assert survivor.exitcode == 0
    unknown = _check(root, mail, finished=True)
    assert unknown == (before or 0) and (unknown == 1 or die_at != "smtp")
    return unknown if doomed.exitcode else None


def _check(root, mail, finished):
    seen = Counter(each.message["Subject"] for each in mail.received)
    seen.update(path.stem.split()[0] for path in root.glob("notes/*.md"))
    seen.update(line for path in root.glob("appended") for line in path.read_text("utf-8").split())
    assert max(seen.values(), default=0) <= 1, "something ran twice"
    assert all((root / f"approved-{mark}").exists() for mark in seen), "it ran unapproved"

    async def reopened():
        engine = Engine(Home(root))
        histories = [engine.chat(row.id).history for row in engine.chats()]
        await engine.close()
        return histories

    for history in asyncio.run(reopened()):
        assert history.status != "running" and (history.answer == "Finished." or not finished)
        effects = {_mark(call): call.status for call in history.calls.values() if call.plan}
        assert all(effects[mark] in ("ok", "unknown") for mark in seen), "an effect is not shown"
        assert all(mark in seen for mark, status in effects.items() if status == "ok")
        assert len(effects) == 4 or not finished
        return list(effects.values()).count("unknown")
    return None
