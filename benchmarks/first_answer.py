"""Time a built-in model's first answer after a restart, against its load time and a warm answer.

    python benchmarks/first_answer.py [--model NAME] [--protocol PROTOCOL] [--language en|zh]

Three fresh processes run in turn. The first answers another request, untimed, so that the prompt
cache exists and the system has read the model's file. The second only loads the model. The third
answers the request, then another in a new chat, then the request again in a new chat.
The target is: first answer / (load + 1.5 × warm answer) <= 1.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from forecasts import serving
from tasks import read_steps, write_settings

from stepglass import Assistant, StepglassError
from stepglass.config.settings import Profile
from stepglass.models.local.runtime import Runtimes

# The timed request, and one that starts differently.
REQUESTS = {
    "en": ("What is the capital of Portugal?", "Name one fruit that is yellow."),
    "zh": ("葡萄牙的首都是哪里？", "说出一种黄色的水果。"),
}


@dataclass(frozen=True)
class Answer:
    text: str
    seconds: float
    uncached_tokens: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.uncached_tokens} tokens not cached: {self.text!r}"


async def time_load(model: str) -> float:
    """The server alone: time spent on a prompt must not count as loading."""
    runtimes, began = Runtimes(), time.perf_counter()
    try:
        await runtimes.serve(Profile(builtin=model, protocol="json"))
        return time.perf_counter() - began
    finally:
        await runtimes.close()


async def time_answers(home: str, requests: list[str]) -> list[Answer]:
    answers = []
    async with Assistant(home=home) as assistant:
        for request in requests:
            began, chat = time.perf_counter(), assistant.new_chat()
            report = await chat.send(request)
            seconds = time.perf_counter() - began
            if report.status != "answered":
                raise StepglassError(f"No answer to “{request}”: {report.error or report.status}")
            tokens = sum(step["uncached"] for step in read_steps(chat))
            answers.append(Answer(report.answer or "", seconds, tokens))
    return answers


def run(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
    return asyncio.run(work(*arguments))


def in_fresh_process(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        try:
            return pool.submit(run, work, *arguments).result()
        except StepglassError as error:
            sys.exit(str(error))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b", help="a built-in model or a GGUF file")
    parser.add_argument("--protocol", choices=("auto", "native", "json", "guided"), default="auto")
    parser.add_argument("--language", choices=REQUESTS, default="en")
    options = parser.parse_args()
    request, other = REQUESTS[options.language]
    with serving() as weather, tempfile.TemporaryDirectory() as home:
        write_settings(Path(home), options.model, options.protocol, options.language, weather)
        in_fresh_process(time_answers, home, [other])
        load = in_fresh_process(time_load, options.model)
        first, _, warm = in_fresh_process(time_answers, home, [request, other, request])
    print(f"{options.model}, protocol {options.protocol}: {request}")
    print(f"Load: {load:.2f} s\nFirst answer: {first}\nWarm answer: {warm}")
    print(f"first / (load + 1.5 × warm) = {first.seconds / (load + 1.5 * warm.seconds):.2f}")


if __name__ == "__main__":
    main()
