"""A small MCP server that answers as its argument says: JSON with the result of each method."""

import json
import sys


def entry(tools=({"name": "lookup"},), call=None, **greeting):
    """The entry for mcp.json."""
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
            **greeting,
        },
        "tools/list": {"tools": tools},
        "tools/call": call or {"content": []},
    }
    return {"command": sys.executable, "args": ["-I", __file__, json.dumps(results)]}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = json.loads(sys.argv[1])[request["method"]]
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
