"""A whole agent, on the `openai` package alone. docs/tutorial.md explains it.

Set LLM_API_URL, LLM_MODEL_NAME and, if the endpoint needs one, LLM_API_KEY. Then run:

    python examples/01_minimal_agent.py "Save the current time as a note"
"""

import json
import os
import sys
from datetime import datetime
from pathlib import Path

from openai import OpenAI

MAX_STEPS = 10

# The model never sees our functions. It sees only these descriptions of them.
GET_CURRENT_TIME = {
    "name": "get_current_time",
    "description": "Get the current date and time.",
    "parameters": {"type": "object", "properties": {}},
}
SAVE_NOTE = {
    "name": "save_note",
    "description": "Save a note for the user.",
    "parameters": {
        "type": "object",
        "properties": {"title": {"type": "string"}, "content": {"type": "string"}},
        "required": ["title", "content"],
    },
}
TOOLS = [{"type": "function", "function": schema} for schema in (GET_CURRENT_TIME, SAVE_NOTE)]


def get_current_time() -> str:
    return f"{datetime.now():%Y-%m-%d %H:%M %A}"


def save_note(title: str, content: str) -> str:
    # This tool changes something, so the user decides whether it runs.
    if input(f"Add {title!r}: {content!r} to notes.md? [y/n] ").strip().lower() != "y":
        return "The user said no, so nothing was saved."
    with Path("notes.md").open("a", encoding="utf-8") as notes:
        notes.write(f"# {title}\n\n{content}\n\n")
    return "Saved to notes.md."


def run_tool(name: str, arguments: str) -> str:
    functions = {"get_current_time": get_current_time, "save_note": save_note}
    try:
        return functions[name](**json.loads(arguments or "{}"))
    except Exception as error:  # The model reads the error, and can try another way.
        return f"Error: {error!r}"


def run_agent(client: OpenAI, model: str, question: str) -> str:
    # The model remembers nothing, so every request carries this whole list.
    messages = [
        {"role": "system", "content": "You are a helpful assistant. Use tools when they help."},
        {"role": "user", "content": question},
    ]
    for step in range(1, MAX_STEPS + 1):
        print(f"Step {step}: sending {len(messages)} messages")
        response = client.chat.completions.create(model=model, messages=messages, tools=TOOLS)
        reply = response.choices[0].message
        if not reply.tool_calls:  # A reply that asks for no tool is the answer.
            return reply.content or ""
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            print(f"  call: {call.function.name}({call.function.arguments})")
            result = run_tool(call.function.name, call.function.arguments)
            print(f"  result: {result}")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    sys.exit(f"Stopped after {MAX_STEPS} steps with no answer.")


if __name__ == "__main__":
    url, model = os.getenv("LLM_API_URL"), os.getenv("LLM_MODEL_NAME")
    if not url or not model or len(sys.argv) < 2:
        sys.exit(__doc__)
    client = OpenAI(base_url=url, api_key=os.getenv("LLM_API_KEY") or "none")
    print(run_agent(client, model, " ".join(sys.argv[1:])))
