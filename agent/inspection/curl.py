"""A stored request as a command for a POSIX shell."""

from shlex import quote

from ..log.events import ModelRequested


def as_curl(request: ModelRequested, body: bytes) -> str:
    """The body goes through printf, a built-in, because one argument may hold only 128 KiB."""
    lines = [
        f"printf %s {quote(body.decode(errors='replace'))} |",
        f"  curl --no-buffer --globoff --url {quote(request.url)} \\",
        "    --header 'Content-Type: application/json' \\",
        '    --header "Authorization: Bearer $LLM_API_KEY" \\',
        "    --data-binary @-",
    ]
    return "\n".join(lines)
