"""An agent: what a model is told and offered, under a name. `agent_files.py` reads and saves it."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from ..base.records import Record
from .settings import Count


class Agent(Record, frozen=True):
    """A value that is not set leaves the usual one in force."""

    name: str = ""  # "" if the values belong to one chat, and to no file
    instructions: str | None = None  # the whole system prompt
    tools: tuple[str, ...] | None = None  # only these are offered
    profile: str = ""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_steps: Count | None = None
    keep_turns: Count | None = None  # how many of the user's messages are sent
    descriptions: dict[str, str] = field(default_factory=dict)  # by tool

    def values(self) -> dict[str, Any]:
        """The values that are set, as JSON holds them."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])


NO_AGENT = Agent()
