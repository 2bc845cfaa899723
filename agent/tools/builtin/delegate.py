"""Hand a task to a sub-agent."""

from ...base.errors import StepglassError
from ...base.language import tr
from ..functions import tool


@tool(kind="read")
def delegate(task: str) -> str:
    """Hand a self-contained task to a sub-agent with your tools and get its answer. Use for long
    or independent parts of a big job. It sees nothing of this chat, so state the task in full."""
    # In a chat the loop takes this call over, and drives a branch of the same log.
    raise StepglassError(tr("delegate needs a chat to work in. Ask the assistant to delegate."))
