"""Ask a model directly, with no loop, and record all that its observer is told."""

from stepglass.models.messages import Message, Prompt, ToolSpec

WEATHER = ToolSpec(
    "get_weather",
    "Get the weather.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
SYSTEM = Message("system", "Be brief.")


def prompt(*messages, tools=(WEATHER,), **options):
    return Prompt((SYSTEM, *(messages or [Message("user", "Hi")])), tools, **options)


class RecordingObserver:
    def __init__(self):
        self.requests, self.bodies, self.failures = [], [], []
        self.shown = {"text": "", "reasoning": ""}

    def requested(self, request):
        self.requests.append(request)
        self.bodies.append(bytearray())
        self.shown = {"text": "", "reasoning": ""}

    def received(self, chunk):
        self.bodies[-1] += chunk

    def reading(self, done):
        pass

    def streamed(self, channel, text):
        self.shown[channel] += text

    def failed(self, fault, retry_in, change):
        self.failures.append((fault, retry_in, change))
