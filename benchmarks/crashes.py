"""Kill runs with effects before and after each write to the log, and in an SMTP exchange."""

import os
import sys
import tempfile
from itertools import chain, count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.crashes import crash_and_resume
from support.endpoint import Endpoint
from support.smtp import MailServer

SEEDS = range(3)


def main() -> None:
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    together = "--together" in sys.argv  # one run, with the changes of a reply decided at once
    endpoint, outcomes = Endpoint(), []
    with tempfile.TemporaryDirectory() as folder, MailServer() as mail:
        for seed in SEEDS[:1] if together else SEEDS:
            for moment in chain(["smtp"], count(1)):
                root = Path(folder, f"{seed}-{moment}")
                unknown = crash_and_resume(root, endpoint, mail, seed, moment, together)
                if unknown is None:  # the run had fewer moments than that
                    break
                outcomes.append(unknown)
    if endpoint.objections:
        sys.exit(f"Requests were refused: {endpoint.objections}")
    print(
        f"{len(outcomes)} runs killed and resumed: nothing unapproved, nothing twice, no chat "
        f"lost; {sum(outcomes)} interrupted effects, each shown as unknown."
    )


if __name__ == "__main__":
    main()
