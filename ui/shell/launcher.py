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
        from .app import run

        return run()
    from ...cli.commands import run_command

    return run_command(sys.argv[1:])
