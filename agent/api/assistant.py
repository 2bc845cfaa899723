"""The public Python API: a small, stable interface to the engine. The HTTP service uses it."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..base.errors import UsageError
from ..base.language import tr
from ..chats.attachments import attach_file
from ..chats.chat import LiveChat
from ..chats.engine import Engine
from ..config.addresses import clean_key
from ..config.home import Home
from ..models.callback import CallbackModel, ModelFunction
from ..tools.functions import tool
from ..tools.tool import Tool
from .events import Event, follow
from .report import Report, report_of


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible endpoint. The home's `[model]` settings apply to it."""

    url: str
    model: str
    key: str = field(default="", repr=False)


class Assistant:
    """The chats, settings and tools of one home. Use it with `async with`, or `close` it.

    `model` is an Endpoint, or a function from messages to text, which is driven by the JSON action
    protocol; by default it is the home's selected profile. `tools` join the built-in ones.
    """

    def __init__(
        self,
        model: Endpoint | ModelFunction | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        tools: Iterable[Callable[..., Any]] = (),
    ) -> None:
        variables = None
        if isinstance(model, Endpoint):
            variables = {"LLM_API_URL": model.url, "LLM_MODEL_NAME": model.model}
            variables |= {"LLM_API_KEY": clean_key(model.key)} if model.key else {}
        elif model is not None and not callable(model):
            raise TypeError("model must be an Endpoint, or a function from messages to text")
        self._engine = Engine(
            Home.find(home),
            CallbackModel(model) if callable(model) else None,
            [each if isinstance(each, Tool) else tool(each) for each in tools],
            variables,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop running chats, MCP servers and the built-in model."""
        await self._engine.close()

    def new_chat(self) -> "Chat":
        return Chat(self._engine, self._engine.new_chat())

    def chat(self, id: str) -> "Chat":
        return Chat(self._engine, self._engine.chat(id))

    def chat_ids(self) -> list[str]:
        """The stored chats, the oldest first."""
        return [row.id for row in self._engine.chats()]


class Chat:
    """Get a chat from an Assistant. A method that runs it returns when it answers, waits or fails.

    A model's or a tool's failure is in the Report. StepglassError means that nothing was started.
    """

    def __init__(self, engine: Engine, live: LiveChat) -> None:
        self._engine, self._live = engine, live

    @property
    def id(self) -> str:
        return self._live.id

    def report(self) -> Report:
        self._live.refresh()
        return report_of(self.id, self._live.history)

    async def use_agent(self, name: str | None) -> None:
        """Go on with the home's agent of that name or, given None, with no agent."""
        if not isinstance(name, str | None):
            raise TypeError("name must be an agent's name, or None")
        await self._live.use_agent(name)

    async def send(
        self, text: str, *, files: Iterable[str | os.PathLike[str]] = (), step: bool = False
    ) -> Report:
        files = [files] if isinstance(files, str) else files  # a string is iterable too
        attachments = [await attach_file(Path(file)) for file in files]
        await self._live.send(text, attachments, step=step)
        return self.report()

    async def decide(
        self,
        call: str,
        *,
        approve: bool,
        arguments: Mapping[str, Any] | None = None,
        reason: str = "",
        step: bool = False,
    ) -> Report:
        """Approve a waiting call, perhaps with other `arguments`, or reject it with a `reason`."""
        if not isinstance(approve, bool):  # the string "no" would count as true
            raise TypeError("approve must be True or False")
        if reason if approve else arguments is not None:
            raise UsageError(tr("Arguments go with an approval, and a reason with a rejection."))
        if approve:
            edited = None if arguments is None else dict(arguments)
            await self._live.approve(call, arguments=edited, step=step)
        else:
            await self._live.reject(call, reason, step=step)
        return self.report()

    async def resume(self, *, step: bool = False) -> Report:
        await self._live.resume(step=step)
        return self.report()

    async def stop(self) -> Report:
        await self._live.stop()
        return self.report()

    async def fork(self, step: int, *, results: Mapping[str, str] | None = None) -> "Chat":
        """Make a paused copy of the chat before `step`. `results` replaces results, by call id."""
        return Chat(self._engine, await self._engine.fork(self._live, step, results=results))

    def events(self, *, after: int | None = None) -> AsyncIterator[Event]:
        """Yield new events, or all events after the `seq` given. The stream has no end."""
        return follow(self._live, after)
