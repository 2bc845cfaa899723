"""Stepglass: an assistant whose every step a person can see, stop and rewind.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .assistant import Assistant, Chat, Endpoint
    from .errors import StepglassError
    from .following import Event
    from .report import Call, Report, Step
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
_MODULES = (".errors", ".tools.functions", ".report", ".assistant")


def __getattr__(name: str) -> Any:
    # On first use, so that a second launch or the model's child process loads none of the engine.
    if name in __all__:
        modules = (import_module(module, __name__) for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
