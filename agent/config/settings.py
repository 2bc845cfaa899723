"""What a user can set. `settings_file.py` reads and writes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

MODEL_SEPARATOR = "::"  # "work::big" is the profile "work" with the model "big"

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]
Price = Annotated[float, Meta(ge=0)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings.toml. A misspelt key is an error, not a silent default."""


class Profile(Table, frozen=True):
    """One model at one endpoint. `[model]` gives the defaults of every profile."""

    name: str = ""
    url: str = ""
    model: str = ""
    builtin: str = ""  # a built-in model's name or a GGUF file's path, in place of `url`
    protocol: Literal["auto", "native", "json", "guided"] = "auto"
    api: Literal["auto", "chat", "responses"] = "auto"
    context_tokens: Annotated[int, Meta(ge=256)] = 64_000
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None  # sent only where it is set
    timeout_seconds: Seconds | None = None  # of silence; unset, a model may take minutes
    reasoning_effort: str = ""
    max_reply_tokens: Count | None = None
    proxy: str = ""
    tool_choice: str = "auto"  # auto, none, or a tool's name
    instructions: str = ""
    max_requests: Count = 8  # concurrent requests to one endpoint
    input_price: Price | None = None  # prices are per million tokens
    cached_price: Price | None = None
    output_price: Price | None = None
    currency: str = "$"

    @property
    def is_small(self) -> bool:
        """Whether the model is offered fewer tools, since each costs it time and accuracy."""
        return bool(self.builtin) or self.protocol == "guided"

    def with_model(self, model: str) -> "Profile":
        """The same endpoint with another of its models. The prices were this model's."""
        if model == self.model:
            return self
        name = f"{self.name}{MODEL_SEPARATOR}{model}"
        unpriced = replace(self, input_price=None, cached_price=None, output_price=None)
        return replace(unpriced, name=name, model=model)


class Limits(Table, frozen=True):
    """The limits on the run that answers one message."""

    max_steps: Count = 20
    max_tokens: Count | None = None
    max_seconds: Seconds | None = None
    tool_seconds: Seconds = 60  # for each read, and for each call to an MCP server


class Email(Table, frozen=True):
    host: str = ""
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # by default, the usual one
    security: Literal["tls", "starttls", "none"] = "tls"
    sender: str = ""
    username: str = ""  # by default, the sender
    timeout_seconds: Seconds = 30


class Files(Table, frozen=True):
    folders: tuple[str, ...] = ()


class Weather(Table, frozen=True):
    geocoding_url: str = "https://geocoding-api.open-meteo.com/v1/search"
    forecast_url: str = "https://api.open-meteo.com/v1/forecast"


class Web(Table, frozen=True):
    enabled: bool = False
    search_url: str = "https://api.tavily.com/search"


class Memory(Table, frozen=True):
    embedding: str = ""  # "minilm", or an endpoint's model; "" means minilm once it is downloaded
    embedding_profile: str = ""  # the profile whose endpoint has that model
    embed_files: bool = False  # that endpoint may also be sent the text of the granted folders


class Tools(Table, frozen=True):
    """Tools switched off or on for every chat, against their defaults."""

    off: tuple[str, ...] = ()
    on: tuple[str, ...] = ()


class Settings(Table, frozen=True):
    language: Literal["", "en", "zh"] = ""
    theme: Literal["system", "light", "dark"] = "system"
    text_size: Annotated[int, Meta(ge=50, le=300)] = 100  # per cent
    selected: str = ""  # the profile of new chats: `profile` in `[model]`, or the environment's
    defaults: Profile = Profile()  # the rest of `[model]`
    profiles: dict[str, Profile] = field(default_factory=dict)
    limits: Limits = Limits()
    email: Email = Email()
    files: Files = Files()
    weather: Weather = Weather()
    web: Web = Web()
    memory: Memory = Memory()
    tools: Tools = Tools()

    def base_profile(self, name: str) -> Profile | None:
        """The stored profile that a name stands for, with or without a model after it."""
        return self.profiles.get(name) or self.profiles.get(name.partition(MODEL_SEPARATOR)[0])

    def find_profile(self, name: str) -> Profile | None:
        if (base := self.base_profile(name)) is None or base.name == name or base.builtin:
            return base
        return base.with_model(name.partition(MODEL_SEPARATOR)[2] or base.model)
