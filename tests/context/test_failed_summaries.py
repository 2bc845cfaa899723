"""No failed summary loses anything: a later one covers every step that a request left out."""

import asyncio
import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e
from support.chats import configure
from support.endpoint import DONE, Raw, event, refuses, says

FAULTS = ("503", "empty", "cut", "endless", "stop")


def facts_in(request):
    return set(re.findall(r"fact\d+x", " ".join(m["content"] or "" for m in request["messages"])))


class Summariser:
    """A model whose summary holds exactly the facts that it was shown, unless it has a fault."""

    def __init__(self):
        self.fault, self.asked, self.told, self.stop = "", 0, set(), None

    def __call__(self, request):
        if "Write a short summary" not in request["messages"][-1]["content"]:
            return "Noted."
        self.asked += 1
        limit = request.get("max_tokens") or request.get("max_completion_tokens") or 10**6
        if self.fault == "503":
            return Raw(refuses(503, "Busy.").body, 503, "application/json", {"Retry-After": "0"})
        if self.fault == "empty" or (self.fault == "thinks" and limit < 3000):
            return Raw(event({"reasoning_content": "Hm."}) + event(finish="length") + DONE)
        if self.fault == "cut":
            return Raw(event({"content": "The user said:"}) + event(finish="length") + DONE)
        if self.fault == "stop":
            self.stop()
        padding = "word " * 9000 if self.fault == "endless" else ""
        return says(padding + " ".join(sorted(facts_in(request))))

    async def tell(self, chat, count=1):
        for _ in range(count):
            self.told.add(fact := f"fact{len(self.told)}x")
            run = asyncio.ensure_future(chat.send(f"{fact} " + "filler " * 300))
            self.stop = lambda run=run: run.get_loop().call_soon_threadsafe(run.cancel)
            await asyncio.wait([run])
            assert run.cancelled() or chat.history.status == "answered", chat.history.error


@pytest.fixture
def model(endpoint, home):
    configure(home, "[model]\ncontext_tokens = 6000")
    endpoint.otherwise = Summariser()
    return endpoint.otherwise


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_later_summary_covers_what_a_failed_one_left_out(engine, endpoint, model, fault):
    chat, model.fault = engine.new_chat(), fault
    await model.tell(chat, 8)
    assert model.asked
    model.fault = ""
    await model.tell(chat, 4)
    assert facts_in(endpoint.requests[-1]) == model.told
    assert chat.history.main.compaction.dropped == 0


async def test_a_thinking_model_has_room_to_think(engine, endpoint, model):
    model.fault = "thinks"
    await model.tell(engine.new_chat(), 10)
    assert facts_in(endpoint.requests[-1]) == model.told


async def test_a_summary_that_keeps_failing_is_not_asked_for_at_every_step(engine, model):
    model.fault = "empty"
    await model.tell(engine.new_chat(), 24)
    assert 2 <= model.asked <= 11


async def test_a_summary_by_hand_covers_what_was_left_out(engine, model):
    chat, model.fault = engine.new_chat(), "empty"
    await model.tell(chat, 8)
    await chat.correct_summary("The user has a cat.")
    model.fault = ""
    await chat.summarise()
    assert set(chat.history.main.compaction.summary.split()) == model.told


async def test_steps_that_the_first_release_dropped_come_back(engine, endpoint, model):
    chat = engine.new_chat()
    await model.tell(chat, 4)
    stored = [  # from an earlier release: a summary, a failure, and a summary after the gap
        e.Compacted(start=2, summary="fact0x"),
        e.Compacted(start=4, summary="fact0x", dropped=2),
        e.Compacted(start=6, summary="fact0x fact2x", dropped=2),
    ]
    engine.store.append(chat.id, chat.history.length, stored)
    await model.tell(chat)
    assert facts_in(endpoint.requests[-1]) == model.told


@settings(max_examples=12)
@given(st.lists(st.sampled_from([*FAULTS, "", "restart", "fork"]), min_size=4, max_size=8))
def test_whatever_fails_every_fact_reaches_the_model_again(endpoint, tmp_path, moves):
    async def play():
        home = Home(tmp_path / uuid.uuid4().hex)
        engine = Engine(home)
        engine.change_settings({("model", "context_tokens"): 6000})
        chat = engine.new_chat()
        await model.tell(chat, 4)
        for move in moves:
            if move == "restart":
                await engine.close()
                engine = Engine(home)
                chat = engine.chat(chat.id)
            elif move == "fork":
                chat = chat.fork(len(chat.history.steps) + 1)
            else:
                model.fault = move
                await model.tell(chat, 3)
        model.fault = ""
        await model.tell(chat, 4)
        await engine.close()

    model = endpoint.otherwise = Summariser()
    asyncio.run(play())
    assert facts_in(endpoint.requests[-1]) == model.told
