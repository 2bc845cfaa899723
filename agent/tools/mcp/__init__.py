"""Tools from MCP servers. `servers.py` is the way in."""
