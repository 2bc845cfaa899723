import asyncio
import json
import socket
import threading

import httpx2
import pytest
import uvicorn

from stepglass import Assistant
from stepglass.api import service
from support.chats import notes, until
from support.endpoint import calls


@pytest.fixture
async def served(endpoint):
    async with Assistant() as assistant:
        made = service.Service(assistant, "the-token")
        listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(made.app, lifespan="off", ws="none", log_level="critical")
        server = uvicorn.Server(config)
        serving = asyncio.ensure_future(server.serve([listener]))
        made.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        await until(lambda: server.started)
        yield made
        server.should_exit = server.force_exit = True
        await serving


@pytest.fixture
async def client(served):
    headers = {"Authorization": "Bearer the-token"}
    async with httpx2.AsyncClient(
        base_url=served.url, headers=headers, trust_env=False, timeout=60
    ) as made:
        yield made


@pytest.mark.parametrize("header", ["", "Bearer wrong", "the-token", "Bearer 钥匙"])
async def test_every_route_needs_the_token(served, client, endpoint, header):
    for path in [*(route.path for route in served.app.routes), "/nonesuch"]:
        for method in ("GET", "POST"):
            reply = await client.request(
                method, path, json={"text": "Hi"}, headers={"Authorization": header.encode()}
            )
            assert reply.status_code == 401
    assert endpoint.bodies == []


async def test_a_write_waits_until_it_is_approved(client, endpoint, home):
    endpoint.play(calls("save_note", title="a", content="b"))
    report = (await client.post("/chats", json={"text": "Note it."})).json()
    assert (report["status"], notes(home)) == ("approval", [])
    path, decision = f"/chats/{report['chat']}", {"approve": report["steps"][0]["calls"][0]["id"]}
    done = (await client.post(f"{path}/resume", json=decision)).json()
    assert (done["status"], len(notes(home))) == ("answered", 1)
    assert (await client.post(f"{path}/resume", json=decision)).status_code == 400
    assert (await client.get(path)).json() == done


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"{}", 400),
        (b'{"text": 5}', 400),
        (b'{"text": " "}', 400),
        (b'{"text": "\xff"}', 400),
        (b"[" * 100_000, 400),
        (b" " * 2_000_000, 413),
    ],
    ids=range(7),
)
async def test_a_bad_body_is_refused_with_the_cause(client, body, status):
    reply = await client.post("/chats", content=body)
    assert reply.status_code == status and reply.json()["error"]


async def test_a_busy_chat_and_a_full_queue_are_refused(client, endpoint, monkeypatch):
    release = threading.Event()
    endpoint.otherwise = lambda _: release.wait(60) and "Late."
    begun = await client.post("/chats", json={"text": "Wait.", "wait": False})
    path = f"/chats/{begun.json()['chat']}"
    assert (begun.status_code, begun.json()["status"]) == (202, "running")
    assert (await client.post(f"{path}/messages", json={"text": "Hey."})).status_code == 409
    monkeypatch.setattr(service, "MAX_RUNS", 1)
    assert (await client.post("/chats", json={"text": "Me too."})).status_code == 429
    assert (await client.post(f"{path}/stop")).json()["status"] == "stopped"
    assert (await client.get("/chats/nonesuch")).status_code == 404
    release.set()


async def test_events_are_replayed_then_followed_and_chats_stay_apart(client, endpoint):
    endpoint.otherwise = lambda request: f"Heard {request['messages'][-1]['content']}"
    path = f"/chats/{(await client.post('/chats', json={'text': 'one'})).json()['chat']}"
    seen = []
    async with client.stream("GET", f"{path}/events") as stream:
        await client.post("/chats", json={"text": "elsewhere"})
        await client.post(f"{path}/messages", json={"text": "two"})
        async for line in stream.aiter_lines():
            seen += [json.loads(line[6:])] if line.startswith("data: ") else []
            if [event["type"] for event in seen].count("end") == 2:
                break
    assert [(event["type"], event["text"]) for event in seen if event["text"]] == [
        ("message", "one"),
        ("reply", "Heard one"),
        ("message", "two"),
        ("text", "Heard two"),
        ("reply", "Heard two"),
    ]


async def test_a_message_can_name_an_agent(client, endpoint):
    assert (await client.post("/chats", json={"text": "Hi", "agent": "nope"})).status_code == 400
    reply = await client.post("/chats", json={"text": "Hi", "agent": "proofreader"})
    assert reply.json()["steps"][0]["agent"]["name"] == "proofreader"
    assert len(endpoint.requests) == 1 and "tools" not in endpoint.requests[0]
