"""The dialog that asks for approval before a tool call has any side effect."""
