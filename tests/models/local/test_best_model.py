import pytest

from stepglass.base.errors import StepglassError
from stepglass.models.local.catalogue import find_model
from stepglass.models.local.download import DownloadRefused, can_resume, download
from support.hub import QWEN, RAW, READY, SMALL, already_downloaded, tiny_hub  # noqa: F401
from support.website import site  # noqa: F401

ALL = (QWEN, READY, RAW, SMALL)


async def get(name=None):
    return (await download(name, lambda _: None)).name


@pytest.mark.parametrize(
    ("served", "name", "size"),
    [
        (ALL, "qwen3-4b", 2.5),
        (ALL[1:], "smollm3-3b", 1.9),
        (ALL[2:], "smollm3-3b", 6.2),
        (ALL[3:], "smollm2-1.7b", 3.4),
    ],
)
async def test_only_the_best_that_is_served_is_named_and_fetched(tiny_hub, served, name, size):
    tiny_hub.serve(*served)
    seen = []
    model = await download(None, seen.append)
    assert model.path == find_model(name).path and model.path.read_bytes().startswith(b"GGUF")
    assert {(x.name, round(x.total / 1e9, 1)) for x in seen if x.stage == "download"} == {
        (name, size)
    }
    assert tiny_hub.fetched() == [served[0]]


@pytest.mark.parametrize(
    ("gigabytes", "name"), [(7.6, "qwen3-4b"), (6, "smollm3-3b"), (4, "smollm2-1.7b")]
)
async def test_the_model_fits_the_memory_unless_it_is_named(tiny_hub, gigabytes, name):
    tiny_hub.serve(*ALL)
    tiny_hub.memory = gigabytes * 1e9
    assert await get() == name
    assert await get("qwen3-4b") == "qwen3-4b"


@pytest.mark.parametrize(("gigabytes", "served", "taken"), [(2, ALL, READY), (5, ALL[2:], SMALL)])
async def test_a_model_that_the_disk_cannot_hold_is_passed_over(tiny_hub, gigabytes, served, taken):
    tiny_hub.serve(*served)
    tiny_hub.free = gigabytes * 10**9
    await get()
    assert tiny_hub.fetched() == [taken]


async def test_a_disk_too_full_for_any_names_the_smallest_space_needed(tiny_hub, site):
    tiny_hub.free = 10**9
    with pytest.raises(StepglassError, match=r"smollm3-3b needs 1\.9 GB"):
        await get()
    assert site.requests == []


async def test_the_best_model_needs_no_hub_once_it_is_here(tiny_hub, site):
    already_downloaded("qwen3-4b")
    assert await get() == "qwen3-4b" and site.requests == []


async def test_a_downloaded_model_is_replaced_only_by_a_better_one(tiny_hub):
    already_downloaded("smollm2-1.7b")
    assert await get() == "smollm2-1.7b"
    tiny_hub.serve(READY)
    assert await get() == "smollm3-3b"


async def test_with_no_connection_only_a_downloaded_model_is_chosen(tiny_hub, site):
    site.close()
    with pytest.raises(DownloadRefused, match=r"No model.*connection failed.*mirror"):
        await get()
    already_downloaded("smollm2-1.7b")
    assert await get() == "smollm2-1.7b"


async def test_a_hub_that_refuses_all_is_asked_once_for_each(tiny_hub, site):
    with pytest.raises(DownloadRefused, match=r"No model.*HTTP 403.*mirror"):
        await get()
    assert len(site.requests) == 4 and tiny_hub.fetched() == []


async def test_a_download_refused_halfway_gives_way_and_is_not_offered_for_resuming(tiny_hub):
    tiny_hub.serve(RAW, SMALL)
    tiny_hub.change(RAW, b"", status=403)
    assert await get() == "smollm2-1.7b"
    assert tiny_hub.fetched() == [RAW, SMALL]
    assert not can_resume(find_model("smollm3-3b"))


async def test_a_connection_that_breaks_halfway_does_not_bring_a_worse_model(tiny_hub):
    tiny_hub.serve(RAW, SMALL)
    tiny_hub.change(RAW, b"", Content_Length="9")
    with pytest.raises(DownloadRefused, match="connection failed"):
        await get()
    assert tiny_hub.fetched() == [RAW] and can_resume(find_model("smollm3-3b"))


async def test_a_named_model_falls_back_to_its_own_weights_and_to_no_other_model(tiny_hub):
    tiny_hub.serve(QWEN, SMALL)
    with pytest.raises(DownloadRefused, match="smollm3-3b could not"):
        await get("smollm3-3b")
    tiny_hub.serve(QWEN, RAW)
    assert await get("smollm3-3b") == "smollm3-3b" and tiny_hub.fetched() == [RAW]
