"""MCP servers on loopback, built on the `mcp` package: over either transport, with or without
OAuth."""

import secrets
import socket
import threading
import time
from urllib.request import ProxyHandler, build_opener

import keyring
import pytest
import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.auth import OAuthToken
from sse_starlette.sse import AppStatus


class Accounts:
    """The authorization server. Its person agrees at once, unless `declines` is set."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.declines = False

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if self.declines:
            raise provider.AuthorizeError("access_denied")
        code = secrets.token_hex()
        self.codes[code] = provider.AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            expires_at=time.time() + 600,
            client_id=client.client_id,
        )
        return provider.construct_redirect_uri(
            str(params.redirect_uri), code=code, state=params.state
        )

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client, self.codes.pop(code.code).resource)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._issue(client, self.refresh.pop(token.token).resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, resource):
        access, refresh = secrets.token_hex(900), secrets.token_hex()  # as long as a real JWT
        owner = {"client_id": client.client_id, "scopes": [], "resource": resource}
        self.access[access] = provider.AccessToken(token=access, **owner)
        self.refresh[refresh] = provider.RefreshToken(token=refresh, **owner)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


class HttpServer:
    def __init__(self, path, oauth=False, registers=True):
        listener = socket.create_server(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url, self.accounts, self.calls = origin + path, Accounts(), 0
        self.refuses_posts = False
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=True),
        )
        options = {"auth": auth, "auth_server_provider": self.accounts} if oauth else {}
        server = MCPServer("test", log_level="CRITICAL", **options)

        @server.tool()
        def whoami(context: Context) -> str:
            self.calls += 1
            return context.request_context.request.headers.get("Authorization", "nobody")

        app = server.sse_app() if path == "/sse" else server.streamable_http_app()

        async def gateway(scope, receive, send):
            if self.refuses_posts and scope.get("method") == "POST":
                await send({"type": "http.response.start", "status": 502})
                await send({"type": "http.response.body"})
            else:
                await app(scope, receive, send)

        self._server = uvicorn.Server(
            uvicorn.Config(gateway, log_config=None, timeout_graceful_shutdown=1)
        )
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def http_server(monkeypatch):
    monkeypatch.setattr(AppStatus, "should_exit", False)  # it outlives a server
    started = []
    yield lambda *args, **options: started.append(HttpServer(*args, **options)) or started[-1]
    for server in started:
        server.close()


def browse(url):
    """Follow a sign-in's redirects as a browser would, without waiting."""
    threading.Thread(target=lambda: build_opener(ProxyHandler({})).open(url).close()).start()
    return True


@pytest.fixture
def small_keyring(monkeypatch):
    """A keyring in memory that refuses long entries, as Windows's does."""
    entries = {}

    def save(_, name, secret):
        if len(secret) > 1280:
            raise OSError("too long")
        entries[name] = secret

    monkeypatch.setattr(keyring, "set_password", save)
    monkeypatch.setattr(keyring, "get_password", lambda _, name: entries.get(name))
    monkeypatch.setattr(keyring, "delete_password", lambda _, name: entries.pop(name))
    return entries
