"""One home, open: its chats, settings, models and tools. The window, the command line and the
public `Assistant` all work through this."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary, ref

from ..base.errors import NotFound, StepglassError
from ..base.language import current_language, set_language, tr
from ..base.records import Json
from ..base.threads import in_thread
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Profile, Settings
from ..config.settings_file import (
    change_settings,
    load_settings,
    read_text,
    read_variables,
    stated_language,
)
from ..log import archive
from ..log.events import Options, new_id
from ..log.journal import Update, Waiting
from ..log.listing import Action, ChatRow
from ..log.store import Store, no_such_chat
from ..models.local.runtime import Runtimes
from ..models.messages import Model
from ..run import approval
from ..tools.plan import Outcome, Plan
from ..tools.registry import ToolRegistry
from ..tools.tool import Tool, ToolContext
from .chat import LiveChat

if TYPE_CHECKING:
    from ..models.http.pool import EndpointPool
    from ..search.searcher import Searcher


class Engine:
    """Opening one starts nothing: servers and models start on first use, and last until `close`.

    A broken settings file does not keep it from opening. `settings_error` then says what is
    wrong, and whatever needs the settings fails with that.
    """

    def __init__(
        self,
        home: Home,
        model: Model | None = None,
        tools: Sequence[Tool] = (),
        variables: dict[str, str] | None = None,
    ) -> None:
        self.home, self._given_model, self._given_variables = home, model, variables
        self.keys = Keys()
        self.settings_error = ""
        self._settings, self._variables = Settings(), dict[str, str]()
        self._settings_stamp: object = None
        set_language(stated_language(home))  # first, since a mistake in the file is told in it
        set_language(self.settings.language or current_language())
        self.store = Store(home.database)
        self.runtimes = Runtimes()
        self.toolbox = ToolRegistry(home, self.keys, tools)
        self.listeners: list[Callable[[LiveChat, Update], object]] = []  # of every chat
        self._open: WeakValueDictionary[str, LiveChat] = WeakValueDictionary()
        self._others_version = self.store.database.others_version()

    async def close(self) -> None:
        await asyncio.gather(*(chat.stop() for chat in self.running_chats()))
        if "recall" in vars(self):
            await self.recall.close()
        await asyncio.gather(self.toolbox.mcp.close(), self.runtimes.close())
        if "endpoints" in vars(self):
            await self.endpoints.close()
        self.store.close()

    # Settings

    @property
    def settings(self) -> Settings:
        """As the files stand now."""
        stamp = [_stamp(path) for path in (self.home.settings, self.home.root / ".env")]
        if stamp != self._settings_stamp:
            self._settings_stamp, self.settings_error = stamp, ""
            try:
                self._variables = self._given_variables or read_variables(self.home)
                self.keys.hold("LLM_API_KEY", self._variables.get("LLM_API_KEY", ""))  # to mask it
                self._settings = load_settings(self.home, self._variables)
            except StepglassError as error:
                self.settings_error = str(error)
        return self._settings

    def require_settings(self) -> Settings:
        settings = self.settings
        if self.settings_error:
            raise StepglassError(self.settings_error)
        return settings

    def change_settings(self, changes: Mapping[tuple[str, ...], object]) -> None:
        """Set each key, such as `("email", "host")`, or remove it where the value is None."""
        change_settings(self.home, changes)
        self._settings_stamp = None

    # Models

    @cached_property
    def endpoints(self) -> "EndpointPool":
        from ..models.http.pool import EndpointPool  # the window's first paint does not wait for it

        return EndpointPool(self.home)

    def profile(self, name: str = "") -> Profile | None:
        """The profile of that name or, if there is none, the selected one."""
        if self._given_model:
            return self._given_model.profile
        settings = self.settings
        return settings.profiles.get(name) or settings.profiles.get(settings.selected)

    def use_builtin(self, builtin: str) -> str:
        """Select a built-in model or a GGUF file, and return its profile's name."""
        name = Path(builtin).name.removesuffix(".gguf")
        self.change_settings({("profiles", name, "builtin"): builtin, ("model", "profile"): name})
        return name

    async def key_for(self, profile: Profile) -> str:
        if profile.name == self.settings.selected and "LLM_API_KEY" in self._variables:
            return self._variables["LLM_API_KEY"]
        return await self.keys.get(f"model:{profile.url}")

    async def learn_key(self, name: str) -> None:
        """Fetch a profile's key ahead of the first request, so that a tool's result can mask it."""
        if not self._given_model and (profile := self.profile(name)) and not profile.builtin:
            await self.key_for(profile)

    async def model(self, name: str, waiting: Callable[[str, float | None], None]) -> Model:
        if self._given_model:
            return self._given_model
        profile = self.profile(name)
        if profile is None or not (profile.builtin or (profile.url and profile.model)):
            raise StepglassError(self._no_model(profile))
        if not profile.builtin:
            return self.endpoints.model(profile, await self.key_for(profile))
        from ..models.local.model import LocalModel  # the first paint does not wait for it

        server = await self.runtimes.start(profile)
        if not server.url.done():
            waiting(tr("Starting the built-in model…"), None)
            try:
                await server.ready()
            finally:
                waiting("", None)
        return LocalModel(self.endpoints.model(server.reach(profile), server.key), server, waiting)

    async def prepare_builtin(self, name: str, progress: Callable[[int, int], None]) -> None:
        """Have a downloaded model read its fixed prompts into the cache on disk."""
        chat, furthest = self.new_chat(), 0  # it gets no message, so nothing is stored

        def heard(update: Update) -> None:
            nonlocal furthest  # the first prompt is nearly all of the work
            if isinstance(update, Waiting) and update.done is not None:
                furthest = max(furthest, int(update.done * 95))
                progress(furthest, 100)

        profiles = self.settings.profiles
        using = (each for each in (self.settings.selected, *profiles) if each in profiles)
        chosen = next((each for each in using if profiles[each].builtin == name), "")
        chat.history.options = Options(profile=chosen)
        chat.listen(heard)
        progress(0, 100)
        await chat.prepare_model()
        progress(100, 100)

    async def embed(self, profile: Profile, texts: list[str]) -> list[list[float]]:
        """Vectors from `profile.model` at the profile's endpoint, or from its built-in model."""
        if profile.builtin:
            profile, key = await self.runtimes.serve(profile)
        else:
            key = await self.key_for(profile)
        return await self.endpoints.embed(profile, key, profile.model, texts)

    def _no_model(self, profile: Profile | None) -> str:
        if profile:
            return tr(
                "The profile “{name}” needs an address and a model's name. "
                "Give both in Settings, or as LLM_API_URL and LLM_MODEL_NAME.",
                name=profile.name,
            )
        if self.settings.selected:
            return tr(
                "settings.toml selects the profile “{name}”, but does not define it. "
                "Choose another in Settings.",
                name=self.settings.selected,
            )
        return tr(
            "No model is set up. Choose one in Settings, set LLM_API_URL and LLM_MODEL_NAME, "
            "or run: stepglass models get"
        )

    # Chats

    @cached_property
    def recall(self) -> "Searcher":
        from ..search.searcher import Searcher  # the window's first paint does not wait for it

        return Searcher(self.home, lambda: self.settings, self.embed)

    def new_chat(self) -> LiveChat:
        """It joins the list with its first message."""
        return self._opened(new_id())

    def chat(self, id: str) -> LiveChat:
        if id not in self._open and self.store.chat(id) is None:
            raise no_such_chat(id)
        chat = self._open.get(id) or self._opened(id)
        chat.refresh()
        return chat

    def chats(self) -> list[ChatRow]:
        """The chat list, the oldest first."""
        rows = self.store.chats()
        if suspects := [row.id for row in rows if row.status == "running"]:
            for id in suspects:
                self.chat(id)  # recovers it, if whoever ran it has died
            rows = self.store.chats()
        return [row for row in rows if row.listed]

    def running_chats(self) -> list[LiveChat]:
        return [chat for chat in self._open.values() if chat.running]

    async def actions(self) -> list[Action]:
        """Every effect that was asked for, across all chats, the newest first."""
        self.chats()  # so that what a crash interrupted is listed as unknown
        return await self.store.actions()

    def poll(self) -> bool:
        """Bring open chats up to date with other processes. True if those changed anything."""
        version = self.store.database.others_version()
        changed, self._others_version = version != self._others_version, version
        for chat in list(self._open.values()):
            if changed or chat.history.status == "running":
                chat.refresh()
        return changed

    def exists(self, id: str) -> bool:
        return self.store.chat(id) is not None

    async def delete(self, id: str) -> None:
        """Remove a chat's text from every file of ours. Its forks, notes and drafts remain."""
        chat = self.chat(id)
        if chat.running:
            await chat.stop()
        async with chat.locked():
            self.store.delete(id)
        self._open.pop(id, None)
        await self.recall.forget(id)

    def export_lines(self, id: str) -> Iterator[bytes]:
        return archive.export_lines(self.store, self.chat(id).id)

    async def import_chat(self, path: Path) -> LiveChat:
        if path.is_dir() or not path.exists():  # a pipe will do
            raise NotFound(tr("There is no file {path}. Check the path.", path=path))
        text = await in_thread(read_text, path)
        return self.chat(archive.import_lines(self.store, text.split("\n")))

    def _opened(self, id: str) -> LiveChat:
        chat = self._open[id] = LiveChat(self, id)
        chat.listen(partial(self._tell, ref(chat)))
        return chat

    def _tell(self, weak: "ref[LiveChat]", update: Update) -> None:
        if chat := weak():
            for listener in list(self.listeners):
                listener(chat, update)

    # Tools

    def workspace(self, chat: str = "") -> ToolContext:
        recall = partial(self.recall.passages_for_model, asking_chat=chat)
        return ToolContext(self.home, self.settings, self.keys, recall=recall)

    async def try_tool(self, name: str, arguments: Json) -> Outcome | Plan:
        """Run a read outside any chat. Of anything that needs approval, only make the plan."""
        settings, tools = self.require_settings(), await self.toolbox.tools(start_servers=False)
        tools = tools if name in tools else await self.toolbox.tools()
        usable = [each.name for each in tools.values() if each.is_set_up(settings)]
        if name not in usable:
            raise NotFound(
                " ".join([approval.unknown_tool(name, usable), *self.toolbox.problems()])
            )
        # The person typed these arguments, so a URL among them is their own.
        typed = [value for value in arguments.values() if isinstance(value, str)]
        workspace = replace(self.workspace(), typed=typed)
        try:
            plan = await tools[name].prepare(arguments, workspace)
            return plan or await tools[name].run(arguments, workspace)
        except Exception as error:
            return Outcome(approval.describe_error(error), ok=False)


def preload() -> None:
    """Import what the first request needs. This blocks, so call it in a thread."""
    from ..models.http import client, pool  # noqa: F401

    client.preload()


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
