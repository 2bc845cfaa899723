"""Random replies, stops, decisions, forks, imports and restarts, against what must always hold."""

import asyncio
import json
import random
import uuid
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepglass import tool
from stepglass.base.errors import NotFound, UsageError
from stepglass.chats import Decision
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e
from stepglass.log.history import History
from stepglass.tools import Plan
from support import endpoint as chat_format
from support import responses

PROFILES = {
    "chat": {"api": "chat", "protocol": "native"},
    "responses": {"api": "responses", "protocol": "native"},
    "chat-json": {"api": "chat", "protocol": "json"},
    "responses-json": {"api": "responses", "protocol": "json"},
    "chat-guided": {"api": "chat", "protocol": "guided"},
    "responses-guided": {"api": "responses", "protocol": "guided"},
}
MOVES = (
    *["send", "approve"] * 3,
    *("decide", "list", "drift"),
    *("reject", "edit", "resume", "step", "stop", "interrupt", "interrupt"),
    *("switch", "switch", "fork", "import", "restart", "supply"),
)
LIST_MOVES = (*["send", "decide", "decide"] * 8, *["list", "drift"] * 2, *MOVES)


class World:
    """A model that does anything, a person who does anything, and a record of what came of it."""

    def __init__(self, home, endpoint, seed, lists):
        """With `lists`, most replies ask for several changes."""
        self.home, self.dice, self.lists = home, random.Random(seed), lists
        self.committed, self.approved, self.objections = [], [], []
        self.state = 0  # of the world. A plan shows it, so a plan made later may be another plan.
        self.listed = []  # the changes in the dialog, which may be out of date by now
        self.held_ahead = self.lapsed = 0

        @tool
        async def act(mark: str):
            return Plan("Act?", "Act", fields=(("mark", mark),), body=str(self.state))

        @act.on_commit
        async def commit(plan, context):
            self.committed.append(plan)
            self.state += len(self.committed) % 3 == 1
            await asyncio.sleep(0)

        @tool(kind="read")
        async def look(mark: str):
            await asyncio.sleep(0)
            return mark

        self.tools = act, look
        self.engine = Engine(home, tools=self.tools)
        for name, table in PROFILES.items():
            table = {**table, "url": endpoint.url, "model": name}
            self.engine.change_settings({("profiles", name): table, ("limits", "max_steps"): 5})
        self.chat = self.engine.new_chat()
        self.chat.configure(profile="chat" if lists else self.dice.choice(list(PROFILES)))
        endpoint.otherwise = self.reply
        self.seed = seed

    def reply(self, request):
        wire = responses if "input" in request else chat_format
        if wire is responses and (why := responses.objection(request)):
            self.objections.append(why)
        # Seeded by the request's shape, since sub-agents ask in no fixed order.
        dice = random.Random(f"{self.seed} {len(request.get('input') or request['messages'])}")
        names = ["act", "act", "act", "look", "delegate", "no.such tool"]
        asked = [
            (name, {"task" if name == "delegate" else "mark": uuid.uuid4().hex})
            for name in dice.choices(
                names, k=dice.choice([0, 4, 5] if self.lists else [0, 1, 1, 2, 3])
            )
        ]
        if (roll := dice.random()) < 0.08:
            return chat_format.refuses(400, "Not now.")
        if roll < 0.2:
            asked.append(("act", dice.choice(['{"mark": "cut', "", "[1]", "null"])))
        if schema := str(request.get("response_format") or request.get("text") or ""):
            plan = json.dumps({"tools": [name for name, _ in asked]})
            fill = json.dumps(asked[-1][1] if asked else {"mark": uuid.uuid4().hex})
            return wire.says(plan if "maxItems" in schema else fill)
        if request["model"].endswith("json") and asked:
            return wire.says(json.dumps({"action": asked[-1][0], "action_input": asked[-1][1]}))
        return wire.says(
            dice.choice(["", " ", "Well."]), *asked, reasoning=dice.choice(["", "Hm."])
        )

    async def move(self, move):
        chat, dice = self.chat, self.dice
        call = dice.choice(chat.history.waiting or [*chat.history.calls.values()] or [None])
        match move:
            case "send":
                await chat.send("Go.")
            case "approve" if call:
                await self.approve(call)
            case "list" if chat.history.waiting:
                self.listed, _ = await chat.review.changes(call)
            case "decide" if chat.history.waiting:
                await self.decide(call)
            case "drift":
                self.state += 1
            case "reject" if call:
                await chat.reject(call.id, "No.")
            case "edit" if call:
                await chat.edit_call(call.id, {"mark": uuid.uuid4().hex})
            case "supply" if call:
                await chat.supply_result(call.id, "")
            case "resume" | "step":
                await chat.resume(step=move == "step")
            case "stop":
                await chat.stop()
            case "interrupt":
                decide = dice.choice([self.approve, self.decide])
                await self.interrupt(decide(call) if chat.history.waiting else chat.send("Go!"))
            case "switch":
                chat.configure(profile=dice.choice(list(PROFILES)))
            case "fork":
                self.chat = chat.fork(dice.randint(1, len(chat.history.steps) + 1))
            case "import":
                path = self.home.root / "export.jsonl"
                path.write_bytes(b"".join(self.engine.export_lines(chat.id)))
                self.chat = await self.engine.import_chat(path)
            case "restart":
                await self.engine.close()
                self.engine = Engine(self.home, tools=self.tools)
                self.chat = self.engine.chat(chat.id)

    async def approve(self, call):
        if call.status == "waiting":
            self.approved.append(call.plan)
        await self.chat.approve(call.id)

    async def decide(self, call):
        """Tick some of a reply's changes, in a list that may have been open for a while."""
        changes = self.listed or (await self.chat.review.changes(call))[0]
        self.listed = []
        decisions = [Decision(x, x if self.dice.random() < 0.8 else None) for x in changes]
        self.approved += [each.approved.plan for each in decisions if each.approved]
        await self.chat.decide(decisions)
        for each in decisions[1:]:
            status = self.chat.call(each.listed.call).status
            assert each.approved or status == "rejected"
            self.held_ahead += status == "ok"
            self.lapsed += status == "waiting"

    async def interrupt(self, work):
        """Stop at a random update."""
        left, run = [self.dice.randint(1, 12)], asyncio.ensure_future(work)

        def count(_):
            left[0] -= 1
            if left[0] == 0:
                run.cancel()

        unlisten = self.chat.listen(count)
        await asyncio.wait([run])
        unlisten()
        assert run.cancelled() or run.result() is None

    def check(self):
        # 1. No commit without an approval of that very plan, and none twice.
        assert len({plan.fields for plan in self.committed}) == len(self.committed)
        assert all(plan in self.approved for plan in self.committed)
        # 2. Every call gets one result, and a strict provider accepts every request.
        events, history = self.chat.events(), self.chat.history
        finished = [each.call for each in events if isinstance(each, e.ToolFinished)]
        assert sorted(finished) == sorted(history.calls.keys() - history.open_calls.keys())
        assert not history.open_calls or history.status in ("approval", "paused", "limit")
        assert self.objections == []
        # 4. A chat reopened from disk equals the chat in memory.
        assert History.of(events) == history
        row = self.engine.store.chat(self.chat.id)
        assert (row.status, row.waiting) == (history.status, len(history.waiting))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("lists", [False, True])
def test_whatever_happens_the_invariants_hold(endpoint, tmp_path, lists):
    commits, ahead = [], Counter()

    async def play(moves, seed):
        world = World(Home(tmp_path / uuid.uuid4().hex), endpoint, seed, lists)
        endpoint.bodies.clear()
        for move in ["send", *moves]:
            with suppress(UsageError, NotFound):
                await world.move(move)
            world.check()
        # 3. The stored request equals the bytes sent. A stopped one may never have arrived.
        stored, answered = set(), set()
        for row in world.engine.chats():
            chat = world.engine.chat(row.id)
            for step in chat.history.steps:
                bodies = {chat.body(each.requested.request) for each in step.attempts}
                stored |= bodies
                answered |= bodies if step.status == "ok" else set()
        assert answered <= set(endpoint.bodies) <= stored | stragglers
        stragglers.update(stored - answered)
        commits.extend(world.committed)
        ahead.update(held=world.held_ahead, lapsed=world.lapsed)
        await world.engine.close()

    @settings(max_examples=15 if lists else 80)
    @given(
        st.lists(st.sampled_from(LIST_MOVES if lists else MOVES), min_size=8, max_size=24),
        st.integers(),
    )
    def examine(moves, seed):
        asyncio.run(play(moves, seed))

    stragglers = set()
    examine()
    assert len(commits) > 30  # or the test would prove nothing
    assert not lists or min(ahead["held"], ahead["lapsed"]) > 2, ahead
