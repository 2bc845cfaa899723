"""200 chats at once over `stepglass serve`."""

import asyncio
import secrets
import sys
import time

import httpx2
import rig

CHATS = 200
MAX_REQUESTS = 8
DELAY = 0.05  # seconds that the endpoint holds each request, so that they overlap
REQUESTS = 4  # for each chat: two messages, each a call and an answer


def measure() -> list[rig.Line]:
    token = secrets.token_urlsafe()
    serve = (sys.executable, "-m", "stepglass.ui", "serve", "--port", "0")
    with (
        rig.endpoint(DELAY) as url,
        rig.home(url, f"max_requests = {MAX_REQUESTS}"),
        rig.started(*serve, STEPGLASS_TOKEN=token) as service,
    ):
        seconds, chats = asyncio.run(_crowd(service.stdout.readline().strip(), token))
        peak = int(httpx2.get(url, trust_env=False).text)
    finished = sum(chat.get("status") == "answered" for chat in chats)
    crossed = sum(_first_lines(chat) != _expected(number) for number, chat in enumerate(chats))
    floor = CHATS * REQUESTS * DELAY / MAX_REQUESTS
    return [
        (
            f"{CHATS} chats at once over HTTP",
            f"{finished} finished in {seconds:.1f} s, {crossed} crossed, "
            f"at most {peak} requests in flight",
            f"all finish, no cross-talk, at most {MAX_REQUESTS} in flight; "
            f"the endpoint alone needs {floor:.1f} s",
            finished == CHATS and not crossed and peak <= MAX_REQUESTS,
        )
    ]


async def _crowd(address: str, token: str) -> tuple[float, list[dict]]:
    async with httpx2.AsyncClient(
        base_url=address,
        headers={"Authorization": f"Bearer {token}"},
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        timeout=120,
        trust_env=False,
    ) as client:

        async def chat(number: int) -> dict:
            first = await client.post("/chats", json={"text": f"Work out {number}+1000"})
            route = f"/chats/{first.raise_for_status().json()['chat']}/messages"
            return (await client.post(route, json={"text": f"Work out {number}+2000"})).json()

        await chat(CHATS)  # imports
        start = time.perf_counter()
        chats = await asyncio.gather(*map(chat, range(CHATS)))
        return time.perf_counter() - start, chats


def _first_lines(chat: dict) -> list[str]:
    return [step["text"].partition("\n")[0] for step in chat.get("steps", ()) if step["text"]]


def _expected(number: int) -> list[str]:
    """The endpoint quotes every user message of a request, and the last result."""
    first, second = f"Work out {number}+1000", f"Work out {number}+2000"
    return [f"{first}: {number + 1000}", f"{first}; {second}: {number + 2000}"]
