"""Checks: repeatable test cases for a model, and the code that runs and judges them."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .cases import Case, case_from, change_case, load_cases, own_file, read_cases, starter_file
    from .trial import Cell, Result, Trial, clear_runs, means, passes, rate, stored_runs
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".cases": [
                "Case",
                "case_from",
                "change_case",
                "load_cases",
                "own_file",
                "read_cases",
                "starter_file",
            ],
            ".trial": [
                "Cell",
                "Result",
                "Trial",
                "clear_runs",
                "means",
                "passes",
                "rate",
                "stored_runs",
            ],
        },
    )
