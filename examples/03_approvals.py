"""Approve or reject tool calls from Python.

It uses the model that is selected in Stepglass, or the LLM_* variables if they are set:

    python examples/03_approvals.py "Save a note that says: buy milk"

Quit at the question, and the call still waits: open the window to decide it there.
"""

import asyncio
import sys

from stepglass import Assistant


async def main(question: str) -> None:
    async with Assistant() as assistant:
        chat = assistant.new_chat()
        report = await chat.send(question)
        # A call that needs approval ends the run. Each decision starts the loop again.
        while report.status == "approval":
            call = report.waiting[0]
            print(call.preview)  # This is the plan: exactly what will be done.
            approve = input("Approve? [y/n] ").strip().lower() == "y"
            report = await chat.decide(call.id, approve=approve)
    if report.status != "answered":
        sys.exit(report.error or f"The chat ended with the status {report.status!r}.")
    print(report.answer)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main(" ".join(sys.argv[1:])))
