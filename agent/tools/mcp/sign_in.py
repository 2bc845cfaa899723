"""Sign in to a server by OAuth. The `mcp` package runs the flow, and the keyring holds the tokens.

A connection only uses and renews tokens. The browser opens only when the user asks for it.
"""

from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from mcp.client import oauth
from pydantic import ValidationError

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ..builtin.web import http
from .long_secret import LongSecret
from .secrets import SignInNeeded


class SignIn:
    """`on_secret` is told each token, so that results and logs can mask it."""

    def __init__(self, url: str, saved: LongSecret, on_secret: Callable[[str], None]) -> None:
        self._store = _KeyringStore(saved, on_secret)
        app = oauth.OAuthApp(
            "Stepglass", store=self._store, http_client_factory=partial(http.new_client, url, 30)
        )
        self.auth = app.auth(url, user_id="local")
        self.challenge: oauth.Challenge | None = None  # what the server last asked for

    @property
    def has_tokens(self) -> bool:
        return self._store.has_tokens

    async def run(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        try:
            await oauth.authorize_in_browser(self.auth, self.challenge, open_url=open_url)
        except oauth.OAuthError as error:
            raise _explain(error) from error

    async def sign_out(self) -> None:
        try:
            await self.auth.delete_tokens()
        except oauth.OAuthError as error:
            raise _explain(error) from error

    def refusal(self, error: BaseException | None) -> StepglassError | None:
        """If a request failed for want of a sign-in, say so. The server then has done nothing."""
        while error and not isinstance(error, oauth.OAuthError):
            error = error.__cause__
        if not isinstance(error, oauth.OAuthError):
            return None
        if not isinstance(error, oauth.AuthorizationRequiredError):
            return _explain(error)
        self.challenge = error.challenge
        if error.challenge and not error.challenge.resource_metadata_url and not self.has_tokens:
            return SignInNeeded(
                tr("It answered HTTP 401. Check its key, or sign in under Settings, MCP.")
            )
        return SignInNeeded(tr("It wants you to sign in. Do that under Settings, MCP."))


def _explain(error: oauth.OAuthError) -> StepglassError:
    if isinstance(error.__cause__, StepglassError):
        return error.__cause__
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return StepglassError(
            tr(
                "This server lets only registered programs sign in. Put a token in the entry's "
                "“headers”, or connect through the mcp-remote bridge with a client ID of your own."
            )
        )
    if error.reason == "access_denied":
        return StepglassError(tr("The sign-in was declined in the browser. You can try again."))
    return StepglassError(
        tr(
            "The sign-in failed ({cause}). Check the server's address, and try again.",
            cause=one_line(str(error), 300),
        )
    )


class _KeyringStore(oauth.InMemoryOAuthStore):
    """Tokens go to the keyring. What only one sign-in needs stays in memory."""

    def __init__(self, saved: LongSecret, on_secret: Callable[[str], None]) -> None:
        super().__init__()
        self._saved, self._on_secret = saved, on_secret
        self._writing = anyio.Lock()
        self.has_tokens = False

    async def get(self, key: oauth.StoreKey) -> str | None:
        if key.kind != "tokens":
            return await super().get(key)
        async with self._writing:
            return await self._read(key)

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        async with self._writing:
            if await self._read(key) != expected:
                return False
            await self._saved.write(value or "")
            await self._read(key)
            return True

    async def _read(self, key: oauth.StoreKey) -> str | None:
        text, self.has_tokens = await self._saved.read(), False
        try:
            stored = oauth.StoredTokens.model_validate_json(text)
        except ValidationError:
            return None
        if stored.context != key.context:  # a variable in the address has changed
            return None
        if tokens := stored.tokens:
            self.has_tokens = True
            for secret in filter(None, [tokens.access_token, tokens.refresh_token]):
                self._on_secret(secret)
        return text
