"""Give Stepglass a tool of your own. The signature and the docstring replace the JSON schema.

It uses the model that is selected in Stepglass, or the LLM_* variables if they are set:

    python examples/02_own_tool.py "How many days are there from 2026-01-01 to 2026-03-01?"
"""

import asyncio
import sys
from datetime import date

from stepglass import Assistant, tool


@tool(kind="read")  # A read changes nothing, so it runs without approval.
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another. Use when asked how long until or since."""
    return (end - start).days


async def main(question: str) -> None:
    async with Assistant(tools=[days_between]) as assistant:
        report = await assistant.new_chat().send(question)
    for step in report.steps:
        for call in step.calls:
            print(f"Step {step.number}: {call.name}({call.arguments}) -> {call.result}")
    if report.status != "answered":
        sys.exit(report.error or f"The chat ended with the status {report.status!r}.")
    print(report.answer)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main(" ".join(sys.argv[1:])))
