"""What a tool is, and the tools that come with Stepglass."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .builtin.files.changes import read_if_present
    from .builtin.note_edit import NoteEdit
    from .builtin.notes import note_files
    from .builtin.web.web_search import SEARCH_PRESETS
    from .mcp.servers import ServerStatus
    from .mcp.tool import McpTool
    from .plan import Outcome, Plan
    from .registry import OFF_FOR_SMALL_MODELS, enabled_tools
    from .template import write_tool_template
    from .tool import Tool
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".builtin.files.changes": ["read_if_present"],
            ".builtin.note_edit": ["NoteEdit"],
            ".builtin.notes": ["note_files"],
            ".builtin.web.web_search": ["SEARCH_PRESETS"],
            ".mcp.servers": ["ServerStatus"],
            ".mcp.tool": ["McpTool"],
            ".plan": ["Outcome", "Plan"],
            ".registry": ["OFF_FOR_SMALL_MODELS", "enabled_tools"],
            ".template": ["write_tool_template"],
            ".tool": ["Tool"],
        },
    )
