"""Use a function from messages to text as a model. It calls tools by the JSON action protocol."""

import inspect
from collections.abc import Awaitable, Callable

from ..base.language import tr
from ..base.text import one_line, storable
from ..base.threads import in_thread
from ..config.settings import Profile
from .compat.explain import explain
from .compat.failures import MAX_DETAIL_CHARS, RequestFailure
from .json_actions.prompting import ActionReader, action_messages, action_overhead
from .messages import Channel, Fault, ModelError, Prompt, Reply, Request, RequestObserver, ToolSpec
from .remote import apply_tool_choice
from .wire.json_text import encode
from .wire.partial_reply import PartialReply
from .wire.strict_history import valid_history

ModelFunction = Callable[[list[dict[str, str]]], str | Awaitable[str]]


class CallbackModel:
    def __init__(self, function: ModelFunction, profile: Profile | None = None) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        self.profile = profile or Profile(name=name, model=name, protocol="json")
        self._function = function

    @property
    def context_tokens(self) -> int:
        return self.profile.context_tokens

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        return action_overhead(tools)

    async def ask(self, prompt: Prompt, observer: RequestObserver) -> Reply:
        action = None if prompt.plain else ActionReader()
        history = (
            action_messages(apply_tool_choice(prompt, self.profile)) if action else prompt.messages
        )
        messages = [
            {"role": message.role, "content": message.text}
            for message in valid_history(history, frozenset({"no_images"}))
        ]
        first, *rest = map(encode, messages)
        slices = (b'{"messages":[', first, *(b"," + each for each in rest), b"]}")
        observer.requested(Request("", "function", "json" if action else "native", slices))

        def show(channel: Channel, text: str) -> None:
            if text := action.feed(text) if action and channel == "text" else text:
                observer.streamed(channel, text)

        partial = PartialReply(show)
        try:
            text = await self._call(messages)
            observer.received(text.encode())
            partial.add_text(text)
        except (ModelError, RequestFailure) as error:
            fault = (
                error.fault if isinstance(error, ModelError) else explain(error, self.profile, "")
            )
            observer.failed(fault, None, "")
            raise ModelError(fault) from error.__cause__
        reply = partial.reply((), self.profile.model)
        return action.finish(reply) if action else reply

    async def _call(self, messages: list[dict[str, str]]) -> str:
        try:
            # Calling an async function only makes its coroutine, which then runs on this loop.
            made = await in_thread(_call_safely, self._function, messages)
            text = await made if inspect.isawaitable(made) else made
            if not isinstance(text, str):
                raise TypeError(f"expected str, got {type(text).__name__}")
        except Exception as error:
            detail = storable(one_line(f"{type(error).__name__}: {error}", MAX_DETAIL_CHARS))
            message = tr(
                "The model function failed. It must take the messages and return text.\n{error}",
                error=detail,
            )
            raise ModelError(Fault("server", message)) from error
        return storable(text)


def _call_safely(function: ModelFunction, messages: list[dict[str, str]]) -> object:
    try:
        return function(messages)
    except StopIteration as error:  # a future cannot carry it, and would never finish
        raise RuntimeError("StopIteration") from error
