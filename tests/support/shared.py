"""Material that stands beside the checkout, in `shared/`, and is read in place."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
RECORDINGS = REPOSITORY.parent / "shared" / "recordings"


def require(present, reason):
    """Skip a test whose material is missing. `.ci/run` provides everything, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("STEPGLASS_NO_SKIPS") else pytest.skip)(reason)
