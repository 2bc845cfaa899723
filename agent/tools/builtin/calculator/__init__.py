"""The `calculate` tool."""
