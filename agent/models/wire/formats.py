"""The wire formats, by the name that a profile's `api` setting uses."""

from .chat_completions import ChatCompletions
from .responses import Responses
from .wire_format import WireFormat

FORMATS: dict[str, WireFormat] = {"chat": ChatCompletions(), "responses": Responses()}
