"""A user tool that smoke.py puts in the bundle's home, to try what no command reaches."""

import importlib
import os
import ssl
from importlib.metadata import entry_points
from pathlib import Path

from stepglass import tool

Path(__file__).with_name("loaded").touch()


@tool(kind="read")
def imports(names: list[str]) -> list[str]:
    """The modules that cannot be imported, and why."""
    failures = []
    for name in names:
        try:
            importlib.import_module(name)
        except Exception as error:
            failures.append(f"{name}: {error}")
    return failures


@tool(kind="read")
def parts() -> dict[str, bool]:
    """Whether each part that needs a data file or a plugin has it."""
    import httpx2
    from pygments.lexers import get_lexer_by_name

    from stepglass.ui.chat.formulas import draw_formula
    from stepglass.ui.shell.manual_pages import ROOT, page_html

    keyrings = {each.name: each.load() for each in entry_points(group="keyring.backends")}
    return {
        "formulas": draw_formula(r"\frac{\alpha}{2}", True, 16, "#000", 1) is not None,
        "highlighting": get_lexer_by_name("rust").name == "Rust",
        "manual": "loop-zh.png" in page_html(ROOT / "zh" / "loop-view.md")
        and (ROOT / "images" / "loop-zh.png").is_file(),
        "keyrings": {"SecretService", "Windows", "macOS"} <= set(keyrings),
        "tls": isinstance(httpx2.create_ssl_context(), ssl.SSLContext),
        "clean environment": "_internal" not in os.environ.get("LD_LIBRARY_PATH", ""),
    }
