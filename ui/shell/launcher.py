"""The `stepglass` program: the window or, given a command, the command line."""

import sys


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
    try:
        from .interpreter import tune_interpreter

        tune_interpreter()  # first, since it speeds up every import that follows
        from .app import run

        return run()
    except Exception as error:
        from .failed_start import report_failed_start

        report_failed_start(error)
        return 1
