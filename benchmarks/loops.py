# /// script
# requires-python = ">=3.11"
# dependencies = ["openai-agents==0.28.0", "pydantic-ai-slim[openai]==2.82.0", "openai==3.76.1"]
# ///
"""The same tool loop, four ways: `loops.py WAY URL STEPS`.

Prints the milliseconds a step took in the best of three runs, by the clock and by the processor.
uv runs the peers from the lines above, in an environment of their own.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable

Ask = Callable[[str], Awaitable[str]]


async def count(number: int, last: int) -> str:
    """Count one number on the way to the last."""
    return f"Counted {number} of {last}."


def stepglass(url: str) -> Ask:
    from stepglass import Assistant, tool

    assistant = Assistant(tools=[tool(kind="read")(count)])  # the home names the endpoint

    async def ask(text: str) -> str:
        report = await assistant.new_chat().send(text)
        return report.answer or report.error

    return ask


def openai_agents(url: str) -> Ask:
    import agents
    import openai

    agents.set_tracing_disabled(True)
    client = openai.AsyncOpenAI(base_url=url, api_key="unused")
    model = agents.OpenAIChatCompletionsModel("loopback", client)
    agent = agents.Agent(name="counter", model=model, tools=[agents.function_tool(count)])

    async def ask(text: str) -> str:
        run = agents.Runner.run_streamed(agent, text, max_turns=100_000)
        async for _ in run.stream_events():
            pass
        return run.final_output

    return ask


def pydantic_ai(url: str) -> Ask:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    Agent.instrument_all(False)
    provider = OpenAIProvider(base_url=url, api_key="unused")
    agent = Agent(OpenAIChatModel("loopback", provider=provider), tools=[count])

    async def ask(text: str) -> str:
        async with agent.run_stream(text, usage_limits=UsageLimits(request_limit=None)) as run:
            return await run.get_output()

    return ask


def bare(url: str) -> Ask:
    import httpx2

    client = httpx2.AsyncClient(trust_env=False)
    numbers = {"number": {"type": "integer"}, "last": {"type": "integer"}}
    schema = {"type": "object", "properties": numbers}
    function = {"name": "count", "description": count.__doc__, "parameters": schema}
    body = {
        "model": "loopback",
        "stream": True,
        "tools": [{"type": "function", "function": function}],
    }

    async def ask(text: str) -> str:
        messages = [{"role": "user", "content": text}]
        while True:
            sent = {**body, "messages": messages}
            async with client.stream("POST", f"{url}/chat/completions", json=sent) as response:
                lines = response.aiter_lines()
                events = [json.loads(line[6:]) async for line in lines if line.endswith("}")]
            message = events[0]["choices"][0]["delta"]
            if "tool_calls" not in message:
                return message["content"]
            call = message["tool_calls"][0]
            result = await count(**json.loads(call["function"]["arguments"]))
            messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]

    return ask


async def timed(ask: Ask, steps: int) -> tuple[float, float]:
    calls = steps - 1  # the last step is the answer
    clock, processor = time.perf_counter(), time.process_time()
    answer = await ask(f"Count to {calls}.")
    spent = time.perf_counter() - clock, time.process_time() - processor
    if answer != f"Reached {calls}.":
        sys.exit(f"The loop ended with: {answer}")
    return spent[0] * 1000 / steps, spent[1] * 1000 / steps


async def main(way: str, url: str, steps: str) -> None:
    ways = {each.__name__: each for each in (stepglass, openai_agents, pydantic_ai, bare)}
    ask = ways[way](url)
    await timed(ask, 10)  # imports, schemas and the connection
    print(*min([await timed(ask, int(steps)) for _ in range(3)]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
