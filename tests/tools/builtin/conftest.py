from dataclasses import replace

import pytest

from stepglass.config.settings import Files, Settings


@pytest.fixture
def granted(context, folder):
    """A tool context in which the test module's `folder` is granted."""
    return replace(context, settings=Settings(files=Files((str(folder),))))
