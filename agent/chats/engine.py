"""One open home. The engine builds its parts, connects them, and closes them.

The window, the command line and the public `Assistant` call the engine. The parts never do: each
is given the other parts that it needs.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.language import current_language, set_language
from ..base.processes import end_kept_processes
from ..base.threads import in_thread, uncancellable
from ..config.agent_files import AgentFiles
from ..config.home import Home, moved_into
from ..config.keys import Keys
from ..config.settings import Settings
from ..config.settings_file import stated_language
from ..log.entries import Call
from ..log.events import Options
from ..log.journal import Journal, Update, Waiting
from ..log.locks import ChatLock
from ..log.store import Store
from ..models.messages import Model
from ..tools.registry import ToolRegistry
from ..tools.sources import Found
from ..tools.tool import Tool
from . import runner
from .agent_provider import AgentProvider
from .chat import LiveChat
from .live_settings import LiveSettings
from .model_provider import ModelProvider
from .open_chats import OpenChats
from .tool_provider import ToolProvider

if TYPE_CHECKING:
    from ..backup.contents import Summary
    from ..models.http.pool import EndpointPool
    from ..search.file_searcher import FileSearcher
    from ..search.searcher import Searcher


class Engine:
    """Opening an engine starts nothing: servers and models start on first use.

    A broken settings file does not keep it from opening. `settings_error` then says what is
    wrong, and whatever needs the settings fails with that message.
    """

    def __init__(
        self,
        home: Home,
        model: Model | None = None,
        tools: Sequence[Tool] = (),
        variables: dict[str, str] | None = None,
    ) -> None:
        self.home, self.keys = home, Keys()
        self._settings = LiveSettings(home, self.keys, variables)
        set_language(stated_language(home))  # first, so that an error in the file is translated
        set_language(self.settings.language or current_language())
        self.store = Store(home.database)
        self.models = ModelProvider(home, self._settings, self.keys, model)
        self.toolbox = ToolRegistry(home, self.keys, tools)
        self._tools = ToolProvider(
            self.toolbox, home, self._settings, self.keys, self._memory_search, self._search_files
        )
        self.agents = AgentFiles(home)
        self._agents = AgentProvider(self.agents, self._settings, self.toolbox)
        self._chats = chats = OpenChats(self.store, self._create_chat, partial(ChatLock, home.root))

        # What the engine offers on behalf of its parts.
        self.require_settings, self.change_settings = self._settings.require, self._settings.change
        self.profile, self.key_for = self.models.profile, self.models.key_for
        self.embed, self.runtimes = self.models.embed, self.models.runtimes
        self.try_tool, self.resolve_agent = self._tools.try_tool, self._agents.resolve
        self.new_chat, self.chat, self.chats = chats.new_chat, chats.chat, chats.chats
        self.load_chat, self.chat_in_memory, self.fork = chats.load, chats.in_memory, chats.fork
        self.running_chats, self.exists = chats.running_chats, chats.exists
        self.actions, self.poll, self.listeners = chats.actions, chats.poll, chats.listeners
        self.export_lines, self.import_chat = chats.export_lines, chats.import_chat

    async def stop_chats(self) -> None:
        """Stop every running chat. A write that hangs is given up, so that the program can exit."""
        wait = runner.GIVE_UP_SECONDS
        await asyncio.gather(*(chat.stop(give_up_after=wait) for chat in self.running_chats()))

    async def close(self) -> None:
        await self.stop_chats()
        end_kept_processes()
        if "recall" in vars(self):
            await self.recall.close()
        if not self.settings.files.folders and self.home.file_index.exists():
            await self.file_search.updated()  # no folder is granted now, so empty the index
        if "file_search" in vars(self):
            await self.file_search.close()
        await asyncio.gather(self.toolbox.mcp.close(), self.models.close())
        self.store.close()

    @property
    def settings(self) -> Settings:
        return self._settings.current

    @property
    def settings_error(self) -> str:
        return self._settings.error

    @property
    def endpoints(self) -> "EndpointPool":
        return self.models.endpoints

    @cached_property
    def recall(self) -> "Searcher":
        from ..search.searcher import Searcher  # imported late, for a faster start

        return Searcher(self.home, lambda: self.settings, self.embed)

    @cached_property
    def file_search(self) -> "FileSearcher":
        from ..search.file_searcher import FileSearcher

        return FileSearcher(self.home, self.require_settings, self.embed)

    def granted_folders(self) -> list[Path]:
        from ..tools.builtin.files.folders import granted_in

        return granted_in(self.settings)

    async def delete(self, id: str) -> None:
        """Remove a chat's text from the log and the search index. Its forks and notes remain."""
        await self._chats.delete(id)
        await in_thread(end_kept_processes)  # one may hold the chat's tables
        await self.recall.forget(id)

    async def back_up(self, path: Path) -> "Summary":
        from ..backup.create import create_backup

        await self.keys.load(self._settings.secret_names())  # to hide them in notes and tools
        return await _to_completion(partial(create_backup, self.home, path, self.keys.secrets()))

    async def restore(self, path: Path) -> "Summary":
        from ..backup.restore import restore_backup

        return await _to_completion(partial(restore_backup, self.home, path))

    def file_of(self, call: Call) -> Path:
        """The file that a call wrote. Notes and drafts move with the home."""
        if call.name in ("save_note", "append_note"):
            return moved_into(self.home.notes, call.file)
        if call.name == "send_email":
            return moved_into(self.home.outbox, call.file)
        return Path(call.file)

    def use_builtin(self, builtin: str) -> str:
        """Select a built-in model or a GGUF file, and return its profile's name."""
        name = Path(builtin).name.removesuffix(".gguf")
        self.change_settings({("profiles", name, "builtin"): builtin, ("model", "profile"): name})
        return name

    async def prepare_builtin(self, name: str, progress: Callable[[int, int], None]) -> None:
        """Have a downloaded model read its fixed prompts into the cache on disk."""
        chat, furthest = self.new_chat(), 0  # it gets no message, so nothing is stored

        def on_update(update: Update) -> None:
            nonlocal furthest  # the first prompt is nearly all of the work
            if isinstance(update, Waiting) and update.done is not None:
                furthest = max(furthest, int(update.done * 95))
                progress(furthest, 100)

        profiles = self.settings.profiles
        using = (each for each in (self.settings.selected, *profiles) if each in profiles)
        chosen = next((each for each in using if profiles[each].builtin == name), "")
        chat.history.options = Options(profile=chosen)
        chat.listen(on_update)
        progress(0, 100)
        await chat.prepare_model()
        progress(100, 100)

    def _create_chat(self, journal: Journal) -> LiveChat:
        lock = ChatLock(self.home.root, journal.chat)
        return LiveChat(
            journal,
            lock,
            self.keys,
            self._settings,
            self.models,
            self._tools,
            self._agents,
            self.chat,
        )

    def _memory_search(self, chat: str) -> Callable[[str], Awaitable[str]]:
        return partial(self.recall.passages_for_model, asking_chat=chat)

    async def _search_files(self, chat: str, query: str) -> Found:
        asking = self.chat_in_memory(chat)
        is_private = asking is not None and not asking.history.options.remembered
        return await self.file_search.search(query, is_private=is_private)


async def _to_completion(work: Callable[[], "Summary"]) -> "Summary":
    """Quit waits for the work, which would otherwise leave half of its files behind."""
    task = asyncio.ensure_future(in_thread(work))
    await uncancellable(task)
    return task.result()


def preload() -> None:
    """Import what the first request needs. This blocks, so call it in a thread."""
    from .. import loop  # noqa: F401
    from ..models.http import client, pool  # noqa: F401

    client.preload()
