import pytest

from stepglass.ui.inspector.panel import InspectorPanel
from support.probes import add_probes
from support.widgets import show  # noqa: F401


@pytest.fixture
async def panel(controller, home, show):
    add_probes(home)
    made = show(InspectorPanel(controller))
    made.resize(470, 860)
    return made
