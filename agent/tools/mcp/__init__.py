"""Tools from MCP servers. Start at `servers.py`."""
