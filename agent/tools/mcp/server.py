"""The life of one server: started on first use, watched, and started again after it dies."""

import asyncio
import importlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

import msgspec

from ...base.errors import OutcomeUnknown, StepglassError
from ...base.language import tr
from ...base.notices import notice
from ...base.records import Json
from ...base.threads import in_thread
from ...config.keys import Keys
from ...config.masking import MIN_SECRET_CHARS, mask
from ..plan import Outcome
from .config import ServerConfig
from .definition import Definition, digest
from .long_secret import LongSecret
from .placeholders import MissingValues
from .secrets import (
    SignInNeeded,
    answers_name,
    fill,
    likely_secrets,
    possible_secrets,
    secret_answers,
    tokens_name,
)
from .server_log import ServerLog

if TYPE_CHECKING:
    from .connection import Connection
    from .sign_in import SignIn

State = Literal["stopped", "starting", "ready", "failed"]

START_SECONDS = 120.0  # npx and uvx download the server first
WAIT_SECONDS = 20.0  # how long a message waits for a server to start
RETRY_SECONDS = 30.0
MAX_INSTRUCTION_CHARS = 2000


class Server:
    def __init__(self, name: str, config: ServerConfig, home: Path, keys: Keys) -> None:
        self.name, self.config, self._home, self._keys = name, config, home, keys
        self.state: State = "stopped"
        self.error = ""
        self.log = ServerLog()
        self.definitions: list[Definition] = []
        self.instructions = ""  # as the model is told them
        self.left_out: list[str] = []
        self.missing: tuple[str, ...] = ()  # the placeholders that keep it from starting
        self.needs_sign_in = False
        self.answers = LongSecret(keys, answers_name(name, config))
        self.tokens = LongSecret(keys, tokens_name(name, config))
        self._sign_in: SignIn | None = None
        self._secrets: list[str] = []
        self._task: asyncio.Task[None] | None = None
        self._connection: Connection | None = None
        self._start_finished = asyncio.Event()
        self._lock = asyncio.Lock()
        self._wait_until = self._retry_at = 0.0
        self._removed = False

    async def start(self, force: bool = False) -> None:
        """Start the server if needed. After a failed start, only `force` waits for the retry."""
        async with self._lock:
            now = time.monotonic()
            due = force or now >= self._retry_at
            if self.state in ("stopped", "failed") and due and not self._removed:
                await self._disconnect()
                self._wait_until = now if self._retry_at and not force else now + WAIT_SECONDS
                self.state, self._start_finished = "starting", asyncio.Event()
                self._task = asyncio.create_task(self._serve())
        if self.state == "starting":
            try:
                timeout = WAIT_SECONDS if force else self._wait_until - time.monotonic()
                await asyncio.wait_for(self._start_finished.wait(), timeout)
            except TimeoutError:
                self.error = self.error or tr("It is still starting, so its tools are left out.")

    async def stop(self, permanently: bool = False) -> None:
        self._removed |= permanently
        async with self._lock:
            await self._disconnect()
            self.state, self.error, self._retry_at = "stopped", "", 0.0

    @property
    def is_signed_in(self) -> bool:
        return bool(self._sign_in and self._sign_in.has_tokens)

    async def sign_in(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        await self._oauth().run(open_url)

    async def sign_out(self) -> None:
        await self._oauth().sign_out()

    async def save_answers(self, values: Mapping[str, str]) -> None:
        given = {name: value.strip() for name, value in values.items() if value.strip()}
        await self.answers.write(json.dumps(await self._saved_answers() | given))

    async def definition(self, tool: str) -> Definition:
        """What the server says of a tool right now. Asking also proves that it is alive."""
        if self.state == "ready" and (connection := self._connection):
            try:
                self.definitions = await connection.definitions(WAIT_SECONDS)
            except StepglassError as error:
                if connection is self._connection:
                    self._fail(error)
        if self.state != "ready":
            await self.start(force=True)
        if self.state != "ready":
            raise StepglassError(f"{self.problem()}\n{self.log.tail()}".strip())
        for definition in self.definitions:
            if definition.name == tool:
                return definition
        raise StepglassError(
            tr("The MCP server “{name}” no longer has the tool {tool}.", name=self.name, tool=tool)
        )

    async def call(self, tool: str, arguments: Json, seconds: float) -> Outcome:
        if self.state != "ready" or self._connection is None:
            raise StepglassError(self.problem())
        try:
            outcome = await self._connection.call(tool, arguments, seconds)
        except SignInNeeded as error:  # for this tool; the others may still work
            self.needs_sign_in = True
            raise StepglassError(self.problem(str(error))) from None
        except OutcomeUnknown as error:
            raise OutcomeUnknown(self.problem(str(error))) from None
        return msgspec.structs.replace(outcome, text=mask(outcome.text, self._secrets))

    def problem(self, cause: str = "") -> str:
        cause = mask(cause, self.log.secrets) or self.error or tr("It has been stopped.")
        return tr("MCP server “{name}”: {cause}", name=self.name, cause=cause)

    async def _serve(self) -> None:
        start_finished = self._start_finished
        try:
            self.missing, self.needs_sign_in = (), False
            answers: dict[str, str] = {}
            try:
                config = await fill(self.name, self.config, self._keys, answers)
            except MissingValues:  # a locked keyring prompts, so it is read only when needed
                answers = await self._saved_answers()
                config = await fill(self.name, self.config, self._keys, answers)
            self._secrets = likely_secrets(config) + secret_answers(answers)
            self.log = ServerLog(possible_secrets(config) + secret_answers(answers))
            await in_thread(importlib.import_module, ".connection", __package__)
            from .connection import Connection
            from .sign_in import SignIn

            has_own_login = "authorization" in map(str.lower, config.headers) or (
                "@" in urlsplit(config.url).netloc
            )
            if config.url and not has_own_login:
                self._sign_in = SignIn(config.url, self.tokens, self._mask_from_now)
            stored = self.config
            identity = digest(stored.command, stored.args, stored.cwd, stored.url)
            self._connection = Connection(config, identity, self._home, self.log, self._sign_in)
            await self._connection.serve(self._on_tools, START_SECONDS)
        except Exception as error:
            if self.state == "starting":
                self._retry_at = time.monotonic() + RETRY_SECONDS
            self._fail(error)
        finally:
            start_finished.set()

    def _on_tools(self, definitions: list[Definition]) -> None:
        self.definitions, self.state, self.error, self._retry_at = definitions, "ready", "", 0.0
        if self._connection:
            self.left_out = self._connection.left_out
            self.instructions = self._quoted(self._connection.instructions.strip())
        self._start_finished.set()

    def _quoted(self, instructions: str) -> str:
        """Each line is marked, so that the server's words cannot pass for ours or the user's."""
        text = mask(instructions, self._secrets)
        if len(text) > MAX_INSTRUCTION_CHARS:
            text = text[:MAX_INSTRUCTION_CHARS] + "…"
        quoted = "\n".join(f"> {line}" for line in text.splitlines() if line.strip())
        return quoted and notice("server_instructions", server=self.name, text=quoted)

    def _oauth(self) -> "SignIn":
        if self._sign_in is None:
            raise StepglassError(tr("The MCP server “{name}” has no sign-in.", name=self.name))
        return self._sign_in

    def _mask_from_now(self, secret: str) -> None:
        if secret not in self._secrets and len(secret) >= MIN_SECRET_CHARS:
            self._secrets.append(secret)
            self.log.secrets = [*self.log.secrets, secret]

    async def _saved_answers(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(await self.answers.read(), type=dict[str, str])
        except msgspec.DecodeError:
            return {}

    def _fail(self, error: Exception) -> None:
        self.missing = error.placeholders if isinstance(error, MissingValues) else ()
        self.needs_sign_in = isinstance(error, SignInNeeded)
        self.state, self.error = "failed", mask(str(error), self.log.secrets)

    async def _disconnect(self) -> None:
        if self._task is None:
            return
        if self._connection:
            self._connection.close()
        else:
            self._task.cancel()  # it has no child yet
        await asyncio.wait([self._task])
        self._start_finished.set()
        self._task = self._connection = None
