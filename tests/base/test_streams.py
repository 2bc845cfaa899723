"""Qt's event loop does not close abandoned async generators, so none may be left open."""

import sys

import httpx2
import pytest

from stepglass.base.errors import StepglassError
from stepglass.models.local import hub
from stepglass.tools.builtin.web import download
from support.website import Site


@pytest.mark.parametrize("reader", ["page", "model"])
async def test_a_download_that_ends_early_leaves_no_generator_open(reader, tmp_path):
    site, started, hooks = Site(), [], sys.get_asyncgen_hooks()
    url = site.page("/big", b"x" * 12 * 2**20, content_type="text/plain")
    (part := tmp_path / "part").touch()
    sys.set_asyncgen_hooks(firstiter=started.append)
    try:
        async with httpx2.AsyncClient(trust_env=False) as client:
            with pytest.raises((StepglassError, hub.HubError), match=r"larger than|far more"):
                if reader == "model":
                    await hub._append(client, url, part, 10, lambda: None)
                async with client.stream("GET", url) as response:
                    await download.read_limited(response)
    finally:
        sys.set_asyncgen_hooks(*hooks)
        site.close()
    assert started
    assert [each for each in started if each.ag_frame] == []
