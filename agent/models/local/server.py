"""What runs in the child process: llama.cpp's server, or a conversion."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from .child import Convert, Report, Serve

PROMPT_CACHE_MB = 512  # keeps a chat's prefix while a summary or another chat has its turn
SLOT_TOKENS = 2560  # the guided protocol's examples, and the last few turns


def main() -> None:
    # Descriptors, since a windowed program has no sys.stdin.
    with os.fdopen(0, "rb", buffering=0, closefd=False) as source:
        job = msgspec.json.decode(source.readline(), type=Serve | Convert)
    reports = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints goes to the log

    def report(news: Report) -> None:
        os.write(reports, msgspec.json.encode(news) + b"\n")

    # The imports come first: on Windows, loading a library waits for a pending read of stdin.
    if isinstance(job, Convert):
        from .convert import convert

        _exit_with_parent()
        convert(Path(job.source), Path(job.target), lambda n, of: report(Report(done=n, total=of)))
    else:
        _serve(job, report)


def _serve(job: Serve, report: Callable[[Report], None]) -> None:
    if sys.platform == "win32":
        import shiboken6  # noqa: F401  # it brings the C++ and OpenMP libraries that llama.cpp needs
    import xllamacpp  # type: ignore[import-untyped]

    watcher = _exit_with_parent()
    server = xllamacpp.Server(_configure(xllamacpp.CommonParams(), job))
    report(Report(address=server.listening_address))
    watcher.join()


def _configure(params: Any, job: Serve) -> Any:
    """The defaults suit a shared server. This one is for our process alone."""
    params.model.path = job.path
    params.model_alias = {Path(job.path).stem}
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [job.key]
    params.cors_origins, params.cors_credentials = "http://stepglass.invalid", False
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.offline = True
    params.verbosity = 1  # errors only
    # Slots share one pool of tokens, since only one of them ever holds a long chat.
    params.n_ctx = job.context_tokens + (job.slots - 1) * SLOT_TOKENS
    params.n_parallel, params.kv_unified, params.cache_idle_slots = job.slots, True, False
    params.slot_save_path = job.cache_folder and job.cache_folder + os.sep
    params.chat_template = job.chat_template
    # A mapped file would stay in memory beside the copy that llama.cpp repacks for the processor.
    params.load_mode = type(params.load_mode).LLAMA_LOAD_MODE_NONE
    params.embedding = job.embedding
    params.cache_ram_mib = 0 if job.embedding or job.slots > 1 else PROMPT_CACHE_MB
    # A text is embedded in one batch. A prompt is read in small ones, as Stop acts and
    # progress is told between them.
    params.n_batch = params.n_ubatch = job.context_tokens if job.embedding else 64
    return params


def _exit_with_parent() -> threading.Thread:
    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher
