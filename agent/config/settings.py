"""What a person can set. `settings_file.py` reads and writes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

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
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.2
    timeout_seconds: Seconds = 30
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


class Limits(Table, frozen=True):
    """The limits on the run that answers one message."""

    max_steps: Count = 20
    max_tokens: Count | None = None
    max_seconds: Seconds | None = None
    tool_seconds: Seconds = 60  # for each call of a read tool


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
