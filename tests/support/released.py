"""What a release's sample database holds, in a form that later releases can compare."""

import hashlib

from stepglass import tool
from stepglass.api.report import as_json, report_of
from stepglass.base.errors import OutcomeUnknown
from stepglass.log.forks import body_ids


def sample_tools():
    @tool(undo=lambda times: None)
    def ring(times: int):
        """Ring the bell."""
        if not times:
            raise OutcomeUnknown("Nobody heard.")
        return f"Rang {times}."

    return [ring]


def contents(engine):
    chats = [engine.chat(row.id) for row in engine.chats()]
    return [
        {
            "title": chat.history.title,
            "events": chat.history.length,
            "messages": [
                [said.text, *(each.text for each in said.attachments)]
                for said in chat.history.messages.values()
            ],
            "summary": chat.history.main.compaction.summary,
            "bodies": [hashlib.sha256(chat.body(id)).hexdigest() for id in body_ids(chat.events())],
            "report": as_json(report_of(chat.id, chat.history)),
        }
        for chat in chats
    ]
