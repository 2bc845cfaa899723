"""Stepglass: an assistant whose every step a user can see, stop and rewind.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.assistant import Assistant, Chat, Endpoint
    from .api.events import Event
    from .api.report import Call, Report, Step
    from .base.errors import StepglassError
    from .tools.functions import tool

__all__ = [
    "Assistant",
    "Call",
    "Chat",
    "Endpoint",
    "Event",
    "Report",
    "Step",
    "StepglassError",
    "tool",
]
_MODULES = (".base.errors", ".tools.functions", ".api.report", ".api.assistant")


def __getattr__(name: str) -> Any:
    # On first use, so that a second launch or the model's child process loads none of the engine.
    if name in __all__:
        modules = (import_module(module, __name__) for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
