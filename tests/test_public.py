"""What programs may rely on. A line may be added to `public.txt`; none may change or go."""

import dataclasses
import inspect
from pathlib import Path

import stepglass
from stepglass import Assistant, Endpoint
from stepglass.api.service import Service
from stepglass.cli.parser import build_parser
from stepglass.tools.builtin.catalogue import BUILT_IN
from support.endpoint import calls


def signature(name, function):
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    kind = "async " * inspect.iscoroutinefunction(function)
    return f"{kind}{name}{inspect.Signature(bare)}"


def python_api():
    for name in stepglass.__all__:
        thing = getattr(stepglass, name)
        if inspect.isfunction(thing) or thing in (Assistant, Endpoint):
            yield signature(name, thing)
        else:
            yield name
        if dataclasses.is_dataclass(thing):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
        for member, value in vars(thing).items():
            if isinstance(value, property):
                yield f"{name}.{member}"
            elif inspect.isfunction(value) and not member.startswith("_"):
                yield signature(f"{name}.{member}", value)


def commands():
    (choices,) = (each.choices for each in build_parser()._actions if each.dest == "command")
    for name, parser in choices.items():
        places = [each.dest.upper() for each in parser._actions if not each.option_strings]
        yield " ".join(["stepglass", name, *places])
        flags = (flag for each in parser._actions for flag in each.option_strings)
        yield from (f"stepglass {name} {flag}" for flag in flags if flag not in ("-h", "--help"))


def routes():
    for route in Service(None, "token").app.routes:
        yield from (f"{method} {route.path}" for method in route.methods - {"HEAD"})


def tools():
    for tool in BUILT_IN:
        schema = tool.spec.parameters
        for name in schema["properties"] or [""]:
            yield f"tool {tool.name} {name}{'!' * (name in schema.get('required', ()))}".strip()


def test_the_public_surface_is_what_was_promised():
    promised = Path(__file__).with_name("public.txt").read_text().splitlines()
    assert [*python_api(), *commands(), *routes(), *tools()] == promised


async def test_a_program_can_bring_its_endpoint_and_tools_and_fork(endpoint, monkeypatch):
    monkeypatch.setenv("LLM_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("LLM_API_KEY", "sk-for-the-other-address")
    rung = []

    def ring(times: int):
        rung.append(times)

    endpoint.play(calls("ring", times=1))
    async with Assistant(Endpoint(endpoint.url, "mine"), tools=[ring]) as assistant:
        chat = assistant.new_chat()
        (call,) = (await chat.send("Ring.")).waiting
        assert (await chat.decide(call.id, approve=True, arguments={"times": 2})).answer == "Done."
        fork = await chat.fork(2, results={call.id: "Nobody came."})
        assert (await fork.resume()).steps[0].calls[0].result == "Nobody came."
        assert (assistant.chat_ids(), rung) == ([chat.id, fork.id], [2])
    assert "other-address" not in str(endpoint.headers[0])
