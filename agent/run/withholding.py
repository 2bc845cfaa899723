"""Keep a chat alive after a provider has refused something that the chat holds.

Every later request would hold the same text, and be refused too. So the run fails, and its error
offers to go on without what was new in that request. The log keeps everything.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from ..base.language import tr
from ..base.text import one_line
from ..log import events as e
from ..log.entries import Branch, Entry, Step, UserTurn
from ..log.journal import Journal
from ..models.messages import Fault

REFUSALS_BEFORE_ALL = 3  # after this many in a row, older results and files are doubted too


def offer_way_on(journal: Journal, branch: Branch, fault: Fault) -> Fault:
    """Record what later requests will leave out, and return the fault with that offer."""
    if fault.kind not in ("filtered", "refused") or branch.parent:
        return fault
    entries, is_filter = branch.entries, fault.kind == "filtered"
    accepted = [at for at, x in enumerate(entries) if isinstance(x, Step) and _was_accepted(x)]
    new = entries[accepted[-1] if accepted else 0 :]
    refusals = sum(
        isinstance(x, Step) and x.failure is not None and x.failure.fault.kind == fault.kind
        for x in new
        if not (isinstance(x, Step) and _was_accepted(x))
    )
    # An unexplained refusal may pass, or be about the profile, so it must first happen twice.
    if not is_filter and (refusals < 2 or not accepted or fault.status not in (None, 400, 422)):
        return fault
    doubts_all = is_filter and refusals >= REFUSALS_BEFORE_ALL
    if items := _results_and_files(entries if doubts_all else new):
        journal.record(e.Withheld(tuple(items)))
        offer = tr(
            "The cause may be in: {names}. If you continue this chat, the model is not sent that. "
            "You can still read it here.",
            names=one_line(", ".join(dict.fromkeys(items.values())), 300),
        )
    elif turns := [x.id for x in new if isinstance(x, UserTurn)]:
        journal.record(e.Withheld(messages=tuple(turns)))
        offer = tr("Send a reworded message. The model is then not sent the one that was refused.")
    else:
        offer = tr("Send a new message, fork the chat at an earlier step, or switch the model.")
    return replace(fault, message=f"{fault.message}\n{offer}")


def _was_accepted(step: Step) -> bool:
    return step.status == "ok" and step.request is not None


def _results_and_files(entries: Sequence[Entry]) -> dict[str, str]:
    """The names of those that are still sent, by the id of their call or message."""
    found: dict[str, str] = {}
    for entry in entries:
        if isinstance(entry, Step):
            calls = (call for call in entry.calls if call.outcome and not call.withheld)
            found |= {call.id: tr("the result of {tool}", tool=call.name) for call in calls}
        elif isinstance(entry, UserTurn) and entry.attachments and not entry.withheld:
            found[entry.id] = ", ".join(each.name for each in entry.attachments)
    return found
