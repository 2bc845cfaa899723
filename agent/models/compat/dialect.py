"""A dialect is the form in which one model accepts requests. It is stored in endpoints.json."""

from typing import Literal

from msgspec.structs import replace

from ...base.records import Json, Record
from ...config.settings import Profile

# resources/provider_errors.toml says what each quirk changes, and which errors lead to it.
Quirk = Literal[
    "max_completion_tokens",
    "no_system",
    "no_images",
    "bad_image",
    "no_opaque",
    "bad_opaque",
    "simple_schemas",
    "alternate",
    "needs_reasoning",
    "needs_signature",
]
# These are caused by the content of one chat, so they are not remembered for the model.
PER_CHAT_QUIRKS: frozenset[Quirk] = frozenset({"bad_image", "bad_opaque"})


class Dialect(Record, frozen=True):
    api: Literal["chat", "responses"] = "chat"
    protocol: Literal["native", "json"] = "native"
    refused: frozenset[str] = frozenset()  # parameters: "name", or "name=value" for that value
    quirks: frozenset[Quirk] = frozenset()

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
            and not (isinstance(value, str | int) and f"{name}={value}" in self.refused)
        }
