"""The `stepglass` program: the window or, given a command, the command line."""

import gc
import sys

GC_THRESHOLD = 20_000  # starting, and opening a long chat, make many objects and no garbage


def main() -> int:
    # Each branch imports only what it needs, to keep the window's start-up fast.
    if sys.argv[1:] == ["--model-server"]:  # how a bundle starts its built-in model
        from ...models.local import server

        server.main()
        return 0
    if sys.argv[1:] == ["--worker"]:  # how a bundle starts a process that reads a document
        from ...base import processes

        processes.serve()
        return 0
    if not sys.argv[1:]:
        return _open_window()
    from ...cli.commands import run_command

    return run_command(sys.argv[1:])


def _open_window() -> int:
    gc.set_threshold(GC_THRESHOLD)
    try:
        from .import_hook import drop_import_hook

        drop_import_hook()  # first, since it slows every import that follows
        from .app import run

        return run()
    except Exception as error:
        from .failed_start import report_failed_start

        report_failed_start(error)
        return 1
