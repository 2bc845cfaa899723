"""A built-in model as the loop sees it: an endpoint whose fixed prompts are already read."""

from collections.abc import Callable
from dataclasses import dataclass

from ...base.language import tr
from ...config.settings import Profile
from ..messages import Message, NullObserver, Prompt, Reply, RequestObserver, ToolSpec
from ..remote import RemoteModel
from .runtime import Server


@dataclass(frozen=True)
class LocalModel:
    endpoint: RemoteModel
    server: Server
    waiting: Callable[[str, float | None], None]  # what for, and how far along

    @property
    def profile(self) -> Profile:
        return self.endpoint.profile

    @property
    def context_tokens(self) -> int:
        return self.endpoint.context_tokens

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        return self.endpoint.overhead(tools)

    async def ask(self, prompt: Prompt, watcher: RequestObserver) -> Reply:
        async with self.server.in_use():  # so no chat's text gets into a slot before it is saved
            if prompt.fixed:
                await self._load_prefix(prompt)
            elif prompt.slot is not None:
                self.server.prompt_cache.forget(prompt.slot)
            return await self.endpoint.ask(prompt, watcher)

    async def _load_prefix(self, prompt: Prompt) -> None:
        fixed = prompt.fixed
        messages = fixed if fixed[-1].role == "user" else (*fixed, Message("user", "…"))
        prefix = Prompt(messages, prompt.tools, prompt.plain, max_reply_tokens=1, slot=prompt.slot)

        async def read() -> None:
            doing = tr("The built-in model is reading its instructions, this once…")
            try:
                await self.endpoint.ask(
                    prefix, NullObserver(lambda done: self.waiting(doing, done))
                )
            finally:
                self.waiting("", None)

        body = b"".join(self.endpoint.request_for(prefix).slices)
        await self.server.prompt_cache.load(prompt.slot or 0, body, self._slot_action, read)

    async def _slot_action(self, action: str, slot: int, file: str) -> bool:
        url = f"{self.profile.url.removesuffix('/v1')}/slots/{slot}?action={action}"
        return await self.endpoint.post(url, {"filename": file})
