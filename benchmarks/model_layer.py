"""Processor time that the model layer takes for a step, and for a huge reply.

Run `python benchmarks/model_layer.py`. The endpoint is the tests' own, on loopback, and only the
asking thread's time is counted.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from stepglass.config.home import Home
from stepglass.config.settings import Profile
from stepglass.models.http.pool import EndpointPool
from stepglass.models.messages import Message, NullObserver, ToolCall
from support.endpoint import DONE, Endpoint, Raw, calls, event
from support.model_requests import prompt


async def main(folder: str) -> None:
    endpoint, endpoints = Endpoint(), EndpointPool(Home(Path(folder)))
    model = endpoints.model(Profile(url=endpoint.url, model="scripted"), "")
    messages = [Message("user", "Go on.")]

    async def milliseconds() -> float:
        start = time.thread_time()
        await model.ask(prompt(*messages), NullObserver())
        return (time.thread_time() - start) * 1000

    await milliseconds()
    for count in (10_000, 100_000):
        endpoint.play(Raw(event({"content": "word "}) * count + DONE))
        print(f"a reply of {count:,} events: {await milliseconds():.0f} ms")

    endpoint.otherwise = calls("get_weather", city="Oslo")
    steps = []
    for step in range(200):
        steps.append(await milliseconds())
        call = ToolCall(f"{step:09}", "get_weather", {"city": "Oslo"})
        messages += [Message("assistant", calls=(call,)), Message("tool", "x" * 500, call=call)]
    print(f"a step of 200, median: {statistics.median(steps):.2f} ms")
    await endpoints.close()
    endpoint.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(main(home))
