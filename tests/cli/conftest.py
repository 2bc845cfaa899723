import json
from dataclasses import dataclass

import pytest

from stepglass.cli.commands import run_command


@dataclass
class Ran:
    code: int
    out: bytes
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def stepglass(capfdbinary, endpoint):
    """Runs a command in this process, which is much quicker than starting one."""

    def run(*words):
        try:
            code = run_command([str(word) for word in words])
        except SystemExit as exit:
            code = exit.code
        out, err = capfdbinary.readouterr()
        return Ran(code, out, err.decode())

    return run
