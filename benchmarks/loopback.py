"""A Chat Completions endpoint that costs next to nothing: `python loopback.py DELAY_SECONDS`.

It prints its address, and streams a reply that follows from the request's last message:

    Count to N.        calls count(1, N)
    Counted K of N.    calls count(K + 1, N), or answers once K is N
    Work out X         calls calculate(X)
    any other result   answers with a page of Markdown that quotes it and every user message

A GET gives the most requests that were ever in flight at once.
"""

import asyncio
import re
import sys
from contextlib import suppress
from itertools import count

import msgspec

SERIAL = count()
PAGE = (
    "\n\nThe sum was worked out **left to right**, and each part was checked on its own. 结果如下。"
    "\n\n- The operands are whole numbers.\n- Nothing was rounded.\n- The order does not matter."
    "\n\n```python\ndef total(parts):\n    return sum(int(part) for part in parts)\n```"
    "\n\n| Part | Checked |\n|---|---|\n| first | yes |\n| second | yes |\n\n"
) + "Ask again with other numbers, and the same steps will be taken. " * 8


class Message(msgspec.Struct):
    role: str
    content: str | None = None


class Request(msgspec.Struct):
    messages: list[msgspec.Raw]  # left unread, so that a long chat costs this end no more
    tools: list[msgspec.Raw] = []


def reply_to(request: Request) -> list[dict]:
    last = msgspec.json.decode(request.messages[-1], type=Message)
    text = last.content or ""
    if not request.tools:
        return [{"content": "The counting is under way, and has gone well so far."}]
    if found := re.match(r"Count(?: to|ed (\d+) of) (\d+)\.", text):
        done, goal = int(found[1] or 0), int(found[2])
        if done == goal:
            return [{"content": f"Reached {goal}."}]
        return call("count", number=done + 1, last=goal)
    if text.startswith("Work out "):
        return call("calculate", expression=text.removeprefix("Work out "))
    if last.role != "tool":
        return [{"content": "Hello."}]
    messages = (msgspec.json.decode(each, type=Message) for each in request.messages)
    asked = "; ".join(each.content for each in messages if each.role == "user")
    answer = f"{asked}: {text}{PAGE}"
    return [{"content": answer[at : at + 40]} for at in range(0, len(answer), 40)]


def call(name: str, **arguments: object) -> list[dict]:
    function = {"name": name, "arguments": msgspec.json.encode(arguments).decode()}
    made = {"index": 0, "id": f"call_{next(SERIAL)}", "type": "function", "function": function}
    return [{"tool_calls": [made]}]


def stream(body: bytes) -> bytes:
    def event(*choices: dict, **more: object) -> bytes:
        chunk = {"id": id, "object": "chat.completion.chunk", "created": 1, "model": "loopback"}
        return b"data: %s\n\n" % msgspec.json.encode({**chunk, "choices": choices, **more})

    id, deltas = f"reply_{next(SERIAL)}", reply_to(msgspec.json.decode(body, type=Request))
    reason = "tool_calls" if "tool_calls" in deltas[0] else "stop"
    deltas[0]["role"], tokens = "assistant", len(body) // 4
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    events = [event({"index": 0, "delta": delta, "finish_reason": None}) for delta in deltas]
    events += [event({"index": 0, "delta": {}, "finish_reason": reason}), event(usage=usage)]
    return b"".join([*events, b"data: [DONE]\n\n"])


async def serve(delay: float) -> None:
    in_flight = peak = 0

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal in_flight, peak
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                if size := re.search(rb"(?i)content-length: *(\d+)", head):
                    in_flight += 1
                    peak = max(peak, in_flight)
                    body = stream(await reader.readexactly(int(size[1])))
                    await asyncio.sleep(delay)
                    in_flight -= 1
                else:
                    body = b"%d" % peak
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                    b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
                )
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, limit=2**22, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
