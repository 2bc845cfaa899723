"""Read the next page of a text that was too long to show at once."""

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.paging import page
from ..functions import tool
from ..tool import ToolContext


@tool(kind="read")
async def read_result(call_id: str, offset: int = 0, *, context: ToolContext) -> str:
    """Read on in a long result, message or attachment of which you saw only a part. Use the id
    and the character offset that its note gives."""
    text = context.stored_text(call_id.strip())
    if text is None:
        raise StepglassError(
            tr(
                "Nothing in this chat has the id {id}. Use the id given with the shortened text.",
                id=call_id,
            )
        )
    if not 0 <= offset < max(len(text), 1):
        raise StepglassError(
            tr("The text has {size} characters. Give an offset below that.", size=len(text))
        )
    return page(text, call_id.strip(), context.page_tokens, offset)
