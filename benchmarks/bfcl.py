"""Score a built-in model on Berkeley function-calling cases: a plain JSON prompt against ours.

    python benchmarks/bfcl.py [--model smollm2-1.7b] [--arm plain|ours] [--tuning N]

The cases and their answers are the Berkeley Function Calling Leaderboard's (Apache-2.0), read
from the bfcl-eval wheel, which pip fetches. It is not installed: that would pull in torch.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import subprocess
import tempfile
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepglass import resources
from stepglass.base.records import Json
from stepglass.config.home import Home
from stepglass.config.settings import Profile
from stepglass.models.http.pool import EndpointPool
from stepglass.models.local.runtime import Runtimes
from stepglass.models.messages import Channel, Message, Model, NullObserver, Prompt, Reply, ToolSpec
from stepglass.models.repair.arguments import read_arguments

RELEASE = "bfcl-eval==2026.3.23"
CATEGORIES = ("simple_python", "multiple", "irrelevance")
EACH = 20
SEED = 0
REPLY_TOKENS = 128
TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
PLAIN = """\
You are a helpful assistant with these tools:
{tools}
To use a tool, reply with only {{"action": NAME, "action_input": {{ARGUMENTS}}}}.
If no tool fits, reply with only {{"action": "finish", "action_input": ANSWER}}."""

Call = tuple[str, Any]


@dataclass(frozen=True)
class Case:
    id: str
    category: str
    question: str
    tools: tuple[ToolSpec, ...]
    answer: Json | None  # {function: {argument: [accepted values]}}, or None for "call nothing"


class Impatient(NullObserver):
    """Stops a reply once it has chosen to answer: the words of an answer are not scored."""

    def __init__(self, answered: str) -> None:
        self._answered, self._text = answered, ""

    async def ask(self, model: Model, prompt: Prompt) -> Reply:
        self._asking = asyncio.ensure_future(model.ask(prompt, self))
        await asyncio.wait([self._asking])
        return Reply() if self._asking.cancelled() else self._asking.result()

    def streamed(self, channel: Channel, text: str) -> None:
        self._text += text
        if re.match(self._answered, self._text):
            self._asking.cancel()


def fetch_wheel(folder: Path) -> Path:
    pip = ["pip"] if shutil.which("pip") else ["uv", "tool", "run", "pip"]
    subprocess.run([*pip, "download", "-q", "--no-deps", "-d", str(folder), RELEASE], check=True)
    return next(folder.glob("*.whl"))


def sample(wheel: Path, tuning: int) -> list[Case]:
    """The scored cases or, for work on the prompt, `tuning` others of each category."""
    cases = []
    with zipfile.ZipFile(wheel) as archive:

        def rows(name: str) -> list[Json]:
            return [json.loads(row) for row in archive.read(f"bfcl_eval/data/{name}").splitlines()]

        for category in CATEGORIES:
            file = f"BFCL_v4_{category}.json"
            known = [] if category == "irrelevance" else rows(f"possible_answer/{file}")
            answers = {row["id"]: row["ground_truth"][0] for row in known}
            questions = rows(file)
            random.Random(SEED).shuffle(questions)
            for row in questions[EACH : EACH + tuning] if tuning else questions[:EACH]:
                tools = tuple(
                    ToolSpec(each["name"], each["description"], standard(each["parameters"]))
                    for each in row["function"]
                )
                question = row["question"][0][-1]["content"]
                cases.append(Case(row["id"], category, question, tools, answers.get(row["id"])))
    return cases


def standard(schema: Any) -> Any:
    """The data names its types as Python does."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: TYPES.get(value, value)
        if key == "type" and isinstance(value, str)
        else standard(value)
        for key, value in schema.items()
    }


async def plain(model: Model, case: Case) -> Call | None:
    """The schemas and the format in a system prompt; the reply's first JSON object is read."""
    tools = "\n".join(
        json.dumps({"name": t.name, "description": t.description, "parameters": t.parameters})
        for t in case.tools
    )
    messages = (Message("system", PLAIN.format(tools=tools)), Message("user", case.question))
    watcher = Impatient(r'[^{]*\{\s*"action":\s*"finish"')
    text = (await watcher.ask(model, Prompt(messages, plain=True))).text
    try:
        action = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError:
        return None
    name = action.get("action", "finish")
    return None if name == "finish" else (str(name), action.get("action_input"))


async def ours(model: Model, case: Case) -> Call | None:
    """The first step as the product takes it: prompt, examples, schema and argument repair."""
    system = Message("system", resources.read("prompts/system.md").strip())
    prompt = Prompt((system, Message("user", case.question)), case.tools)
    reply = await Impatient(".").ask(model, prompt)  # only an answer streams
    if not reply.calls:
        return None
    call = reply.calls[0]
    schema = next((tool.parameters for tool in case.tools if tool.name == call.name), None)
    return call.name, read_arguments(call.raw, schema, call.cut_off).values


def is_right(case: Case, call: Call | None) -> bool:
    if case.answer is None or call is None:
        return case.answer is None and call is None
    name, arguments = call
    return name in case.answer and matches(arguments, case.answer[name])


def matches(value: Any, expected: Any) -> bool:
    """As the leaderboard compares: "" accepts an omission; case and punctuation are ignored."""
    match value, expected:
        case dict(), dict():
            return value.keys() <= expected.keys() and all(
                any(matches(value.get(key, ""), choice) for choice in choices)
                for key, choices in expected.items()
            )
        case list(), list():
            return len(value) == len(expected) and all(map(matches, value, expected))
        case str(), str():
            return squeeze(value) == squeeze(expected)
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


def squeeze(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


async def main() -> None:
    arms = {"plain": plain, "ours": ours}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--arm", choices=list(arms))
    parser.add_argument("--tuning", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = sample(fetch_wheel(Path(folder)), options.tuning)
        runtimes, endpoints = Runtimes(), EndpointPool(Home(Path(folder)))
        try:
            profile = Profile(
                builtin=options.model, protocol="json", temperature=0, max_reply_tokens=REPLY_TOKENS
            )
            model = endpoints.model(*await runtimes.serve(profile))
            for arm in [options.arm] if options.arm else arms:
                passed = Counter(dict.fromkeys(CATEGORIES, 0))
                for case in cases:
                    call = await arms[arm](model, case)
                    passed[case.category] += (right := is_right(case, call))
                    print(arm, case.id, "pass" if right else "FAIL", call, flush=True)
                print(f"{arm}: {passed.total()} of {len(cases)} {dict(passed)}", flush=True)
        finally:
            await endpoints.close()
            await runtimes.close()


if __name__ == "__main__":
    asyncio.run(main())
