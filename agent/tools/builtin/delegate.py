"""Hand a task to a sub-agent."""

from ...base.errors import StepglassError
from ...base.language import tr
from ..functions import tool


@tool(kind="read")
def delegate(task: str) -> str:
    """Hand a self-contained task to a sub-agent with your tools and get its answer. Use for long
    or independent parts of a big job. It sees nothing of this chat, so state the task in full."""
    # In a chat this body never runs: `run/tool_calls.py` starts a sub-agent in its place.
    raise StepglassError(tr("delegate works only inside a chat. Ask the assistant to delegate."))
