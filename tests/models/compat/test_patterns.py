from typing import get_args

import pytest

from stepglass.models.compat.dialect import Quirk
from stepglass.models.compat.patterns import patterns


def test_the_data_file_has_a_pattern_for_each_quirk_and_no_other():
    assert set(patterns("quirks")) == set(get_args(Quirk))


@pytest.mark.parametrize(
    "table", ["errors", "numbers", "refusals", "quirks", "optional_parameters"]
)
def test_every_pattern_compiles_and_none_matches_an_empty_error(table):
    assert not [name for name, pattern in patterns(table).items() if pattern.search(" | ")]
