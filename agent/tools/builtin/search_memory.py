"""Search notes and past chats."""

from ...base.errors import StepglassError
from ...base.language import tr
from ..functions import tool
from ..tool import ToolContext


@tool(kind="read")
async def search_memory(query: str, *, context: ToolContext) -> str:
    """Search the user's notes and past chats. Use when they refer to something they told you or
    saved earlier that is not in this chat."""
    if context.recall is None:
        raise StepglassError(tr("Memory search is not available here."))
    return await context.recall(query)
