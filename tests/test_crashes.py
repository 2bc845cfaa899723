"""A sample of `benchmarks/crashes.py`, which tries every moment of several runs."""

import sys

import pytest

from support.crashes import crash_and_resume
from support.smtp import MailServer

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it forks and sends SIGKILL")


@pytest.mark.timeout(300)
def test_a_killed_run_resumes_with_nothing_unapproved_and_nothing_twice(tmp_path, endpoint):
    with MailServer() as mail:
        unknown = [
            crash_and_resume(tmp_path / str(moment), endpoint, mail, seed=0, die_at=moment)
            for moment in [*range(2, 80, 5), "smtp"]
        ]
    assert unknown[-1] == 1 and 1 in unknown[:-1] and 0 in unknown
