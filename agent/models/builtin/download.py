"""Download a built-in model, and convert it if it is not published as GGUF."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...addresses import clean_url
from ...errors import StepglassError
from ...language import tr
from ...threads import in_thread
from .catalogue import BuiltinModel, catalogue, find_model, size_text
from .child import Child, Convert
from .hub import Refusal, fetch, open_client

HUB = "https://huggingface.co"
POLL_SECONDS = 0.25  # while another process downloads the same model


@dataclass(frozen=True)
class Progress:
    stage: Literal["download", "convert"]
    done: int
    total: int


class DownloadRefused(StepglassError):
    """The hub did not give us the model. The message says why, and what else to try."""


async def download(name: str, progress: Callable[[Progress], None], mirror: str = "") -> Path:
    """Get a model ready to run. Cancel at any moment: the next call goes on from there."""
    model = find_model(name)
    if model.downloaded:
        return model.path
    hub = clean_url(mirror) or clean_url(os.environ.get("HF_ENDPOINT", "")) or HUB
    folder = model.path.with_suffix(".partial")
    try:
        async with _turn(model, folder, progress):
            if not model.downloaded:
                folder.mkdir(exist_ok=True)
                _check_space(model, folder)
                await _fetch_files(model, hub, folder, progress)
                ready = folder / model.files[0].name
                if model.converted_size:
                    ready = await _convert(folder, progress)
                await in_thread(_install, ready, model.path)
    except Refusal as refusal:
        raise DownloadRefused(_explain(model, hub, refusal)) from refusal
    except OSError as error:
        raise StepglassError(
            tr(
                "The model cannot be saved in {folder} ({reason}). "
                "Free some space, or set STEPGLASS_MODELS to another folder.",
                folder=folder.parent,
                reason=error.strerror or error,
            )
        ) from error
    return model.path


@asynccontextmanager
async def _turn(
    model: BuiltinModel, folder: Path, progress: Callable[[Progress], None]
) -> AsyncIterator[None]:
    """One download of a model at a time. Whoever waits sees the other's progress."""
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress(Progress("download", _fetched(model, folder), model.download_size))
            await asyncio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _fetched(model: BuiltinModel, folder: Path) -> int:
    size = 0
    for file in model.files:
        for path in folder.glob(f"{file.name}*"):
            try:
                size += path.stat().st_size
            except FileNotFoundError:  # the other process has just moved it
                continue
    return min(size, model.download_size)


def _check_space(model: BuiltinModel, folder: Path) -> None:
    (folder / "converted.gguf").unlink(missing_ok=True)  # what a cancelled conversion left
    needed = model.download_size - _fetched(model, folder) + model.converted_size
    if (free := shutil.disk_usage(folder).free) < needed:
        raise StepglassError(
            tr(
                "{name} needs {needed} of disk space, and {folder} has {free}. "
                "Free some space, or set STEPGLASS_MODELS to another folder.",
                name=model.name,
                needed=size_text(needed),
                folder=folder.parent,
                free=size_text(free),
            )
        )


async def _fetch_files(
    model: BuiltinModel, hub: str, folder: Path, progress: Callable[[Progress], None]
) -> None:
    total = model.download_size

    def report() -> None:
        progress(Progress("download", _fetched(model, folder), total))

    report()
    async with await in_thread(open_client, hub) as client:
        for file in model.files:
            if not (folder / file.name).exists():
                url = f"{hub}/{model.repository}/resolve/main/{file.name}"
                await fetch(client, url, folder / file.name, file, report)
    progress(Progress("download", total, total))


async def _convert(folder: Path, progress: Callable[[Progress], None]) -> Path:
    target = folder / "converted.gguf"
    child = Child(Convert(str(folder), str(target)))
    try:
        progress(Progress("convert", 0, 100))
        while report := await child.report():
            progress(Progress("convert", report.done * 100 // report.total, 100))
        status, log = await child.wait()
    finally:
        await child.stop()
    if status:
        for small in folder.glob("*.json"):  # no hash vouches for these, so fetch them again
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


def _explain(model: BuiltinModel, hub: str, refusal: Refusal) -> str:
    others = [each.name for each in catalogue() if each.role == model.role and each != model]
    cause = tr(
        "{name} could not be downloaded from {hub}: {reason}.",
        name=model.name,
        hub=hub,
        reason=refusal,
    )
    if not others:
        return f"{cause} " + tr("Try again, or use a mirror (set HF_ENDPOINT to its address).")
    return f"{cause} " + tr(
        "Try again, choose {other}, use a mirror (set HF_ENDPOINT to its address), "
        "or choose a GGUF file of your own.",
        other=others[0],
    )
