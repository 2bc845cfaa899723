import pytest

from stepglass.base.errors import OutcomeUnknown, StepglassError
from stepglass.config.keys import Keys
from stepglass.tools.mcp.servers import McpServers
from support.mcp_over_http import browse, http_server, small_keyring  # noqa: F401


async def open_url(url):
    browse(url)


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_sign_in_lasts_in_the_keyring_alone_until_signing_out(
    home, servers, start, approve, http_server, small_keyring, path
):
    server = http_server(path, oauth=True)
    assert await start(a={"url": server.url}) == {}
    assert servers.statuses()[0].needs_sign_in and "sign in" in servers.problems()[0]
    assert server.accounts.clients == {}
    await servers.sign_in("a", open_url)
    assert (await approve((await start())["a__whoami"])).text == "Bearer [key hidden]"
    assert servers.problems() == []
    await servers.close()

    (refresh_token,) = server.accounts.refresh
    assert not any(refresh_token.encode() in file.read_bytes() for file in home.root.iterdir())
    server.accounts.access.clear()  # it has expired
    next_run = McpServers(home, Keys())
    try:
        (whoami,) = await next_run.tools()
        assert (await approve(whoami)).ok and refresh_token not in server.accounts.refresh
        await next_run.sign_out("a")
        assert next_run.statuses()[0].needs_sign_in
        assert small_keyring == server.accounts.refresh == {}
    finally:
        await next_run.close()


async def test_a_call_after_the_sign_in_was_revoked_is_known_not_to_have_run(
    servers, start, approve, http_server
):
    server = http_server("/mcp", oauth=True)
    await start(a={"url": server.url})
    await servers.sign_in("a", open_url)
    assert "no keyring" in servers.problems()[0]
    tools = await start()
    await server.accounts.revoke_token(None)
    with pytest.raises(StepglassError, match="sign in") as refused:
        await approve(tools["a__whoami"])
    assert not isinstance(refused.value, OutcomeUnknown) and server.calls == 0
    await servers.sign_in("a", open_url)
    assert (await approve(tools["a__whoami"])).ok


@pytest.mark.parametrize(("registers", "message"), [(True, "declined"), (False, "mcp-remote")])
async def test_a_sign_in_that_fails_says_why(servers, start, http_server, registers, message):
    server = http_server("/mcp", oauth=True, registers=registers)
    server.accounts.declines = True
    await start(a={"url": server.url})
    with pytest.raises(StepglassError, match=message):
        await servers.sign_in("a", open_url)
    assert servers.statuses()[0].needs_sign_in
