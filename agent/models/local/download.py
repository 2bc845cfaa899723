"""Download a built-in model, and convert it if it is not published as GGUF."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.threads import in_thread
from ...config.addresses import clean_url
from ...config.home import models_folder
from .catalogue import BuiltinModel, HubFile, catalogue, find_model, require_runtime, size_text
from .child import Child, Convert
from .hub import HubError, HubUnreachable, fetch, open_client, probe

if TYPE_CHECKING:
    import httpx2

HUB = "https://huggingface.co"
POLL_SECONDS = 0.25  # while another process downloads the same model
CONVERTED_FILE = "converted.gguf"
REFUSED_MARKER = "refused"  # an empty file beside the parts of a download that the hub refused


@dataclass(frozen=True)
class Progress:
    stage: Literal["find", "download", "convert", "prepare"]
    done: int = 0
    total: int = 0
    name: str = ""  # of the model, once one is found

    @property
    def percent(self) -> int:
        return self.done * 100 // max(self.total, 1)


class DownloadRefused(StepglassError):
    """The hub did not give us a model. The message is the cause, and then what else to try."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class DiskFull(StepglassError):
    def __init__(self, model: BuiltinModel, needed: int, free: int) -> None:
        super().__init__(
            tr(
                "{name} needs {needed} of disk space, and {folder} has {free}. "
                "Free some space, or set STEPGLASS_MODELS to another folder.",
                name=model.name,
                needed=size_text(needed),
                folder=models_folder(),
                free=size_text(free),
            )
        )
        self.needed = needed


async def download(
    name: str | None, progress: Callable[[Progress], None], mirror: str = ""
) -> BuiltinModel:
    """Get a model ready to run: with no name, the best chat model that is available.

    It can be cancelled at any moment, and the next call resumes it.
    """
    require_runtime()
    models = _models_that_fit_memory() if name is None else [find_model(name)]
    if models[0].downloaded:
        return models[0]
    hub = clean_url(mirror) or clean_url(os.environ.get("HF_ENDPOINT", "")) or HUB
    sources = [source for model in models for source in model.sources]
    try:
        async with await in_thread(open_client, hub) as client:
            return await _download_first_available(sources, client, hub, progress)
    except HubError as error:
        raise _explain(None if name is None else models[0], hub, error) from error
    except OSError as error:
        raise StepglassError(
            tr(
                "The model cannot be saved in {folder} ({reason}). "
                "Free some space, or set STEPGLASS_MODELS to another folder.",
                folder=models_folder(),
                reason=error.strerror or error,
            )
        ) from error


async def prepare(
    prepare_builtin: Callable[[str, Callable[[int, int], None]], Awaitable[object]],
    name: str,
    progress: Callable[[Progress], None],
) -> str:
    """Run the optional stage that speeds up the first answer. Return a warning if it fails."""
    progress(Progress("prepare", 0, 1, name))
    try:
        await prepare_builtin(
            name, lambda done, total: progress(Progress("prepare", done, total, name))
        )
    except StepglassError as error:
        return tr(
            "{name} is downloaded, but preparing it failed, so its first answer may be slow. "
            "{reason}",
            name=name,
            reason=error,
        )
    return ""


def can_resume(model: BuiltinModel) -> bool:
    """Return whether a part has arrived, and the hub has not refused the rest."""
    folder = _folder(model)
    begun = any(_downloaded_bytes(source, folder) for source in model.sources)
    return begun and not (folder / REFUSED_MARKER).exists()


def _models_that_fit_memory() -> list[BuiltinModel]:
    import psutil

    memory = psutil.virtual_memory().total
    return [each for each in catalogue() if each.role == "chat" and each.min_memory <= memory]


async def _download_first_available(
    sources: list[BuiltinModel],
    client: "httpx2.AsyncClient",
    hub: str,
    progress: Callable[[Progress], None],
) -> BuiltinModel:
    """Return the first model that is downloaded already, or that fits the disk and is served."""
    failure: Exception = HubError()
    for model in sources:
        if model.downloaded:
            return model
        if isinstance(failure, HubUnreachable):
            continue
        served = False
        try:
            _check_space(model)
            if len(sources) > 1:  # check first, so that progress never names an unavailable model
                progress(Progress("find"))
                await probe(client, _url(hub, model, max(model.files, key=lambda f: f.size)))
            served = True
            await _download_model(model, client, hub, progress)
        except HubUnreachable as error:
            if served:  # a connection that breaks halfway is no reason to take a worse model
                raise
            failure = error
        except HubError as error:
            failure = error
            with suppress(FileNotFoundError):
                (_folder(model) / REFUSED_MARKER).touch()
        except DiskFull as error:
            # Report the smallest amount of space that would be enough.
            if not isinstance(failure, DiskFull) or error.needed < failure.needed:
                failure = error
        else:
            return model
    raise failure


async def _download_model(
    model: BuiltinModel,
    client: "httpx2.AsyncClient",
    hub: str,
    progress: Callable[[Progress], None],
) -> None:
    folder = _folder(model)
    async with _download_lock(model, folder, progress):
        if model.downloaded:
            return
        folder.mkdir(exist_ok=True)
        for stale in (REFUSED_MARKER, CONVERTED_FILE):
            (folder / stale).unlink(missing_ok=True)
        await _fetch_files(model, client, hub, progress)
        ready = folder / model.files[0].name
        if model.converted_size:
            ready = await _convert(model, progress)
        await in_thread(_install, ready, model.path)


def _folder(model: BuiltinModel) -> Path:
    return model.path.with_suffix(".partial")


def _url(hub: str, model: BuiltinModel, file: HubFile) -> str:
    return f"{hub}/{model.repository}/resolve/main/{file.name}"


@asynccontextmanager
async def _download_lock(
    model: BuiltinModel, folder: Path, progress: Callable[[Progress], None]
) -> AsyncIterator[None]:
    """Allow one download of a model at a time. A waiting process reports the other's progress."""
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress(
                Progress(
                    "download", _downloaded_bytes(model, folder), model.download_size, model.name
                )
            )
            await asyncio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _downloaded_bytes(model: BuiltinModel, folder: Path) -> int:
    size = 0
    for file in model.files:
        for path in folder.glob(f"{file.name}*"):
            try:
                size += path.stat().st_size
            except FileNotFoundError:  # the other process has just moved it
                continue
    return min(size, model.download_size)


def _check_space(model: BuiltinModel) -> None:
    folder = _folder(model)
    folder.parent.mkdir(parents=True, exist_ok=True)
    needed = model.download_size - _downloaded_bytes(model, folder) + model.converted_size
    with suppress(FileNotFoundError):  # what a cancelled conversion left will be replaced
        needed -= (folder / CONVERTED_FILE).stat().st_size
    if (free := shutil.disk_usage(folder.parent).free) < needed:
        raise DiskFull(model, needed, free)


async def _fetch_files(
    model: BuiltinModel,
    client: "httpx2.AsyncClient",
    hub: str,
    progress: Callable[[Progress], None],
) -> None:
    folder, total = _folder(model), model.download_size

    def report() -> None:
        progress(Progress("download", _downloaded_bytes(model, folder), total, model.name))

    report()
    for file in model.files:
        if not (folder / file.name).exists():
            await fetch(client, _url(hub, model, file), folder / file.name, file, report)
    progress(Progress("download", total, total, model.name))


async def _convert(model: BuiltinModel, progress: Callable[[Progress], None]) -> Path:
    folder = _folder(model)
    target = folder / CONVERTED_FILE
    child = Child(Convert(str(folder), str(target)))
    try:
        progress(Progress("convert", 0, 100, model.name))
        while report := await child.report():
            progress(Progress("convert", report.done * 100 // report.total, 100, model.name))
        status, log = await child.wait()
    finally:
        await child.stop()
    if status:
        for small in folder.glob("*.json"):  # these have no checksum, so fetch them again
            small.unlink()
        raise StepglassError(
            tr(
                "The model could not be converted ({reason}). "
                "Check that memory and disk space are free, and download it again.",
                reason=log.rpartition("\n")[2] or f"exit status {status}",
            )
        )
    return target


def _install(ready: Path, path: Path) -> None:
    with ready.open("r+b") as file:
        os.fsync(file.fileno())  # a power cut must not leave half a model under the final name
    ready.replace(path)
    shutil.rmtree(ready.parent, ignore_errors=True)


def _explain(model: BuiltinModel | None, hub: str, error: HubError) -> DownloadRefused:
    remedy = tr("Try again, or use a mirror (set HF_ENDPOINT to its address).")
    if model is None:
        cause = tr("No model could be downloaded from {hub}: {reason}.", hub=hub, reason=error)
        return DownloadRefused(cause, remedy)
    cause = tr(
        "{name} could not be downloaded from {hub}: {reason}.",
        name=model.name,
        hub=hub,
        reason=error,
    )
    if model.role == "chat" and not isinstance(error, HubUnreachable):
        remedy += " " + tr("To get the best model that this hub serves, run: stepglass models get")
    return DownloadRefused(cause, remedy)
