"""Run built-in models. Once started, each is one more OpenAI-compatible endpoint."""

import asyncio
import secrets
import signal
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from ...addresses import clean_value
from ...errors import StepglassError
from ...language import tr
from ...settings import Profile
from ...threads import in_thread
from .catalogue import BuiltinModel, find_model, size_text
from .child import Child, Serve

_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # as POSIX and Windows report it


@dataclass(frozen=True)
class _Server:
    child: Child
    key: str
    url: asyncio.Task[str]

    @property
    def usable(self) -> bool:
        return self.child.alive or not self.url.done()


class Runtimes:
    """One server for each model file, started on first use."""

    def __init__(self) -> None:
        self._servers: dict[Path, _Server] = {}

    async def serve(self, profile: Profile) -> tuple[Profile, str]:
        """The profile as it reaches its running model, and the key to send."""
        model, path = await in_thread(_locate, profile.builtin)
        server = self._servers.get(path)
        if server is None or not server.usable:
            dead, server = server, _start(model, path)
            self._servers[path] = server
            if dead:
                await dead.child.stop()
        # Shielded: Stop ends this wait, and the next message finds the model loaded.
        url = await asyncio.shield(server.url)
        return _fill(profile, model, url), server.key

    async def close(self) -> None:
        servers, self._servers = self._servers.values(), {}
        await asyncio.gather(*(server.child.stop() for server in servers))
        await asyncio.gather(*(server.url for server in servers), return_exceptions=True)


def _locate(builtin: str) -> tuple[BuiltinModel, Path]:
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


def _start(model: BuiltinModel, path: Path) -> _Server:
    key = secrets.token_urlsafe(32)
    child = Child(Serve(str(path), key, model.context_tokens, model.role == "embedding"))
    url = asyncio.create_task(_await_url(child, path))
    url.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may wait
    return _Server(child, key, url)


async def _await_url(child: Child, path: Path) -> str:
    if report := await child.report():
        return f"{report.address}/v1"
    raise StepglassError(explain_exit(path, *await child.wait()))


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


def _fill(profile: Profile, model: BuiltinModel, url: str) -> Profile:
    # A file of the person's may have a template that drops tools, so native calls are opt-in.
    unknown = not model.files and profile.protocol == "auto"
    context = min(profile.context_tokens, model.context_tokens)
    reply = model.max_reply_tokens and min(model.max_reply_tokens, context // 4)
    return replace(
        profile,
        url=url,
        model=model.name,
        api="chat",
        protocol="json" if unknown or model.protocol == "guided" else profile.protocol,
        context_tokens=context,
        max_reply_tokens=min(profile.max_reply_tokens or reply or context, context // 2),
        max_requests=1,
        proxy="",
    )
