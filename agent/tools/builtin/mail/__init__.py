"""The `send_email` tool."""
