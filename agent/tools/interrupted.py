"""Work out the result of a commit that was interrupted before it recorded one."""

from contextlib import suppress

import msgspec

from ..base.records import Json
from .plan import Outcome, Plan


def receipt_of(plan: Plan | None) -> Json | None:
    """A batch of renames is its own undo receipt: its undo skips the files that did not move."""
    return plan.data if plan and "renames" in plan.data else None


def outcome_after_crash(plan: Plan | None) -> Outcome | None:
    """For a batch of renames, the files that had moved. It reads the disk at the plan's paths, so
    it must never be given an imported plan."""
    if receipt := receipt_of(plan):
        from .builtin.files import batch  # imported late, for a faster start

        with suppress(OSError, msgspec.ValidationError):
            return batch.after_crash(msgspec.convert(receipt, batch.Batch))
    return None
