"""`serve`: put the HTTP service on a loopback port."""

import os
import secrets
import socket
import sys
from contextlib import suppress

import uvicorn

from ..api.assistant import Assistant
from ..api.service import MAX_RUNS, Service
from ..base.errors import StepglassError
from ..base.language import tr
from .terminal import say


async def serve(port: int) -> int:
    given = os.environ.get("STEPGLASS_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(32)
    _allow_open_files(MAX_RUNS * 16)
    async with Assistant() as assistant:
        try:
            listener = socket.create_server(("127.0.0.1", port), backlog=2048)
        except OSError as error:
            raise StepglassError(
                tr(
                    "Cannot listen on port {port}: {cause}. Choose another with --port.",
                    port=port,
                    cause=error.strerror,
                )
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        say(f"http://127.0.0.1:{listener.getsockname()[1]}")
        if not given:
            say(f"STEPGLASS_TOKEN={token}")
        config = uvicorn.Config(
            Service(assistant, token).app,
            lifespan="off",
            ws="none",
            log_level="warning",
            timeout_graceful_shutdown=1,  # an event stream never ends by itself
        )
        await uvicorn.Server(config).serve([listener])
    return 0


def _allow_open_files(count: int) -> None:
    """A running chat holds a lock and two sockets, and macOS allows 256 files by default."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))
