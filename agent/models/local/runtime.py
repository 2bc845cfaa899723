"""Run built-in models. Once started, each is one more OpenAI-compatible endpoint."""

import asyncio
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from ... import resources
from ...base.errors import StepglassError
from ...base.language import tr
from ...base.threads import in_thread
from ...config.addresses import clean_value
from ...config.settings import Profile
from .catalogue import BuiltinModel, find_model, require_runtime, size_text
from .child import Child, Serve
from .prompt_cache import PromptCache, cache_folder

IDLE_SECONDS = 600
MAX_LOAD_SECONDS = 300  # enough for a few gigabytes from a slow disk
_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # as POSIX and Windows report it


class Server:
    """One model in a child process. Left idle, it ends, and its memory is free again."""

    def __init__(self, model: BuiltinModel, path: Path, slots: int) -> None:
        self.model, self.slots, self.key = model, slots, secrets.token_urlsafe(32)
        self.prompt_cache = PromptCache(path)
        embedding = model.role == "embedding"
        template = resources.read(model.chat_template) if model.chat_template else ""
        folder = "" if embedding else _usable_cache_folder()
        job = Serve(str(path), self.key, model.context_tokens, embedding, slots, folder, template)
        self.child = Child(job)
        self.url = asyncio.create_task(_await_url(self.child, path))
        self.url.add_done_callback(lambda task: task.cancelled() or task.exception())  # unawaited
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._stopping: asyncio.Task[None] | None = None

    @property
    def usable(self) -> bool:
        return not self._stopping and (self.child.alive or not self.url.done())

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    async def ready(self) -> None:
        """Shielded: Stop ends this wait, and the next message finds the model loaded."""
        await asyncio.shield(self.url)

    def reach(self, profile: Profile) -> Profile:
        """The profile as it reaches this model, once that is ready."""
        return _fill(profile, self.model, self.url.result())

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """One request at a time."""
        async with self._turn:
            try:
                yield
            finally:
                self.keep_awake()

    def keep_awake(self) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._stopping:
            self._timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._stop_if_idle)

    async def stop(self) -> None:
        await asyncio.gather(self._begin_stop(), self.url, return_exceptions=True)

    def _stop_if_idle(self) -> None:
        if self.busy or not self.url.done():
            self.keep_awake()
        else:
            self._begin_stop()

    def _begin_stop(self) -> asyncio.Task[None]:
        self._stopping = self._stopping or asyncio.create_task(self.child.stop())
        self.keep_awake()
        return self._stopping


class Runtimes:
    """A server for each model file, started on first use."""

    def __init__(self) -> None:
        self._servers: dict[tuple[Path, int], Server] = {}

    async def start(self, profile: Profile) -> Server:
        """The server of the profile's model. It may still be loading."""
        model, path = await in_thread(_locate, profile.builtin)
        slots = 2 if _protocol(profile, model) == "guided" else 1
        server = self._servers.get((path, slots))
        if server is None or not server.usable:
            dead, server = server, Server(model, path, slots)
            self._servers[path, slots] = server
            if dead:
                await dead.stop()
        server.keep_awake()
        return server

    async def serve(self, profile: Profile) -> tuple[Profile, str]:
        """The profile as it reaches its running model, and the key to send."""
        server = await self.start(profile)
        await server.ready()
        return server.reach(profile), server.key

    async def close(self) -> None:
        servers, self._servers = self._servers.values(), {}
        await asyncio.gather(*(server.stop() for server in servers))


def _locate(builtin: str) -> tuple[BuiltinModel, Path]:
    require_runtime()
    name = clean_value(builtin)
    path = Path(name).expanduser()
    if path.name != name or path.suffix.lower() == ".gguf":
        model = BuiltinModel(path.stem, "chat", "", (), context_tokens=8192, max_reply_tokens=2048)
    elif (model := find_model(name)).downloaded:
        path = model.path
    else:
        raise StepglassError(
            tr(
                "The built-in model {name} is not downloaded yet ({size}). "
                "Download it in Settings, or run: stepglass models get {name}",
                name=model.name,
                size=size_text(model.download_size),
            )
        )
    check_gguf(path)
    return model, path.resolve()


def check_gguf(path: Path) -> None:
    """Raise unless `path` is a readable file that begins as a GGUF file does."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise StepglassError(
            tr(
                "The model file {path} cannot be read ({reason}). Choose it again in Settings.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    if magic != b"GGUF":
        raise StepglassError(
            tr("{path} is not a GGUF file. Choose a model file in the GGUF format.", path=path)
        )


def _usable_cache_folder() -> str:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
    except OSError:  # models may lie in a shared folder that we cannot write to
        return ""
    return str(cache_folder())


async def _await_url(child: Child, path: Path) -> str:
    try:
        async with asyncio.timeout(MAX_LOAD_SECONDS):
            if report := await child.report():
                return f"{report.address}/v1"
            status, log = await child.wait()
    except TimeoutError:
        await child.stop()
        status, log = 0, tr("It was still loading after {count} s.", count=MAX_LOAD_SECONDS)
    raise StepglassError(explain_exit(path, status, log))


def explain_exit(path: Path, status: int, log: str) -> str:
    """Why a server ended before it listened."""
    if status in _ILLEGAL_INSTRUCTION:
        return tr(
            "Built-in models need a processor with AVX2, and this one lacks it. "
            "Choose a provider in Settings, or run the model in Ollama."
        )
    if "libgomp" in log:
        return tr(
            "Built-in models need the system library libgomp. "
            "On Debian or Ubuntu, install it with: sudo apt install libgomp1"
        )
    if "DLL load failed" in log:
        return tr(
            "Built-in models need the Microsoft Visual C++ Redistributable. "
            "Install it and try again."
        )
    return tr(
        "The model {path} did not start. Memory may be short, or the file may be damaged or of "
        "a kind that llama.cpp cannot run. Close other programs, or delete the file and "
        "download it again.\n{log}",
        path=path,
        log=log or f"exit status {status}",
    )


def _protocol(profile: Profile, model: BuiltinModel) -> str:
    if model.protocol == "guided":  # its template drops tools, so it has no native calls
        return "json" if profile.protocol == "json" else "guided"
    # A file of the user's may have such a template too, so there native calls are opt-in.
    return "json" if not model.repository and profile.protocol == "auto" else profile.protocol


def _fill(profile: Profile, model: BuiltinModel, url: str) -> Profile:
    context = min(profile.context_tokens, model.context_tokens)
    reply = model.max_reply_tokens and min(model.max_reply_tokens, context // 4)
    return replace(
        profile,
        url=url,
        model=model.name,
        api="chat",
        protocol=_protocol(profile, model),
        context_tokens=context,
        max_reply_tokens=min(profile.max_reply_tokens or reply or context, context // 2),
        max_requests=1,
        proxy="",
    )
