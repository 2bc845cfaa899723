"""A dialect is the form in which one model accepts requests. It is stored in endpoints.json."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol, TypeVar

from msgspec.structs import replace

from ...base.records import Json, Record
from ...config.settings import Profile

# resources/provider_errors.toml says what each quirk changes, and which errors lead to it.
Quirk = Literal[
    "max_completion_tokens",
    "no_system",
    "no_images",
    "small_images",
    "old_images",
    "bad_image",
    "no_opaque",
    "bad_opaque",
    "simple_schemas",
    "alternate",
    "needs_reasoning",
    "needs_signature",
]
# These are caused by the content of one chat, so they are not remembered for the model.
PER_CHAT_QUIRKS: frozenset[Quirk] = frozenset(
    {"small_images", "old_images", "bad_image", "bad_opaque"}
)


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Tool = TypeVar("_Tool", bound=_Named)


class Dialect(Record, frozen=True):
    api: Literal["chat", "responses"] = "chat"
    protocol: Literal["native", "json"] = "native"
    refused: frozenset[str] = frozenset()  # parameters: "name", or "name=value" for that value
    quirks: frozenset[Quirk] = frozenset()
    # These two last for one run, and are never stored.
    left_out: frozenset[str] = frozenset()  # tools that are not offered
    reply_limit: int | None = None  # the tokens that the account can pay for

    def rules(self) -> set[str]:
        """Each setting as a string, such as "refused temperature", to keep or drop by itself."""
        return {
            f"api {self.api}",
            f"protocol {self.protocol}",
            *(f"refused {name}" for name in self.refused),
            *(f"quirk {quirk}" for quirk in self.quirks),
        }

    def with_rules(self, rules: Iterable[str]) -> "Dialect":
        fields: dict[str, Any] = {"refused": self.refused, "quirks": self.quirks}
        for name, _, value in (rule.partition(" ") for rule in rules):
            name = "quirks" if name == "quirk" else name
            fields[name] = fields[name] | {value} if name in ("refused", "quirks") else value
        return replace(self, **fields)

    def offered(self, tools: tuple[_Tool, ...]) -> tuple[_Tool, ...]:
        return tuple(tool for tool in tools if tool.name not in self.left_out)

    def with_profile(self, profile: Profile) -> "Dialect":
        """Apply the profile's `api` and `protocol`, which override what was learned."""
        # The guided protocol's own requests are plain. Any other, such as the Test button's, is
        # for a model without native calls.
        chosen = "json" if profile.protocol == "guided" else profile.protocol
        return replace(
            self,
            api=self.api if profile.api == "auto" else profile.api,
            protocol=self.protocol if chosen == "auto" else chosen,
        )

    def accepted(self, parameters: Json) -> Json:
        """Return the parameters without the empty ones and those that the model refuses."""
        return {
            name: value
            for name, value in parameters.items()
            if value not in (None, "", [], {})
            and name not in self.refused
            and not (isinstance(value, str | int | float) and f"{name}={value}" in self.refused)
        }
