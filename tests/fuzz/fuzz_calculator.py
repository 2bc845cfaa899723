"""The calculator answers with a plain number, or refuses with a message."""

import re

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.calculator.calculate import calculate


def check(data):
    try:
        answer = calculate(data.decode(errors="ignore"))
    except StepglassError as error:
        str(error).encode()
    else:
        assert re.fullmatch(r"-?\d+(\.\d+)?", answer.partition("\n")[0]), answer
