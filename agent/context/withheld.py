"""Put a note in the place of what a provider has refused. `run/withholding.py` decides on that."""

from dataclasses import replace

from ..base.notices import notice
from ..log.entries import Call, Entry, Step, UserTurn
from ..models.messages import Reply
from ..tools.plan import Outcome


def as_sent(entry: Entry) -> Entry:
    match entry:
        case UserTurn(withheld="all"):
            return replace(entry, text=notice("withheld_message"), attachments=())
        case UserTurn(withheld="attachments"):
            files = (
                notice("attachment", name=each.name, text=notice("withheld"))
                for each in entry.attachments
            )
            return replace(entry, text="\n\n".join([entry.text, *files]).strip(), attachments=())
        case Step(withheld=True):
            calls = [replace(_without_result(x), arguments={}, edited=None) for x in entry.calls]
            return replace(entry, reply=Reply(notice("withheld_reply")), calls=calls)
        case Step() if any(call.withheld for call in entry.calls):
            return replace(entry, calls=list(map(_without_result, entry.calls)))
    return entry


def _without_result(call: Call) -> Call:
    """Its status stays, so the model still knows whether the action was done."""
    return replace(call, outcome=Outcome(notice("withheld"))) if call.withheld else call
