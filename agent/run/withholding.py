"""After a provider refuses some content of a chat, offer to go on without that content.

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
from ..models.compat.patterns import patterns
from ..models.messages import Fault

MANY_REFUSALS = 3  # after this many in a row, more of the chat is suspected
_ABOUT_A_BODY = (None, 400, 406, 422)  # HTTP statuses


def offer_to_withhold(journal: Journal, branch: Branch, fault: Fault) -> Fault:
    """Record what later requests will leave out, and return the fault with that offer."""
    if branch.parent or not _may_be_about_content(fault):
        return fault
    entries, is_filter = branch.entries, fault.kind == "filtered"
    accepted = [at for at, x in enumerate(entries) if isinstance(x, Step) and _was_accepted(x)]
    new = entries[accepted[-1] if accepted else 0 :]
    steps = [x for x in new if isinstance(x, Step)]
    refusals = sum(x.failure is not None and x.failure.fault.kind == fault.kind for x in steps)
    # An unexplained refusal may pass, so it must first happen twice. If the chat has had no reply
    # at all, the profile is the likelier cause, and it must happen once more.
    if not is_filter and refusals < (2 if accepted else MANY_REFUSALS):
        return fault
    is_stuck = refusals >= MANY_REFUSALS
    items = _results_and_files(entries if is_filter and is_stuck else new)
    # The last reply is new to the provider too: a filter may refuse what its own model wrote.
    replies = tuple(x.number for x in steps if is_stuck and _was_accepted(x) and not x.withheld)
    if items or replies:
        journal.record(e.Withheld(tuple(items), replies=replies))
        names = [tr("the model's last reply") for _ in replies] + list(items.values())
        offer = tr(
            "The cause may be in: {names}. If you continue this chat, the model is not sent that. "
            "You can still read it here.",
            names=one_line(", ".join(dict.fromkeys(names)), 300),
        )
    elif turns := [x.id for x in new if isinstance(x, UserTurn)]:
        journal.record(e.Withheld(messages=tuple(turns)))
        offer = tr("Send a reworded message. The model is then not sent the one that was refused.")
    else:
        offer = tr("Send a new message, fork the chat at an earlier step, or switch the model.")
    return replace(fault, message=f"{fault.message}\n{offer}")


def _may_be_about_content(fault: Fault) -> bool:
    """A firewall refuses some texts with a 403. A block of the user's region refuses them all."""
    if fault.kind == "refused" and fault.status in (403, 451):
        return not patterns("errors")["region"].search(fault.message.lower())
    return fault.kind == "filtered" or (fault.kind == "refused" and fault.status in _ABOUT_A_BODY)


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
