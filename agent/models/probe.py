"""The "Test" button: does the address answer, is the key good, and can the model call a tool?"""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from ..base.language import tr
from ..base.text import one_line
from ..config.settings import Profile
from .http.pool import EndpointPool
from .messages import Message, ModelError, NullObserver, Prompt, Reply, ToolSpec
from .repair.arguments import read_arguments

_TOOL = ToolSpec(
    "look_up_order",
    "Look up an order. Use when the user asks about one.",
    {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
)
_PROMPT = Prompt(
    (Message("system", "Use a tool when one fits."), Message("user", "Look up order 417.")),
    (_TOOL,),
)


@dataclass(frozen=True)
class Finding:
    label: str
    ok: bool
    message: str


async def probe(endpoints: EndpointPool, profile: Profile, key: str) -> list[Finding]:
    """Run the checks until one fails. This sends one small request, and runs no tool."""
    address = Finding(tr("Address"), True, tr("The endpoint answers."))
    accepted = Finding(
        tr("Key"), True, tr("The key is accepted.") if key else tr("No key is needed.")
    )
    try:
        if not profile.model:
            await endpoints.list_models(profile, key)  # often public, so it does not test the key
            advice = tr("Choose one from the model list in Settings.")
            return [address, Finding(tr("Model"), False, advice)]
        model = endpoints.model(replace(profile, tool_choice="auto"), key)
        reply = await model.ask(_PROMPT, NullObserver())
    except ModelError as error:
        message = error.fault.message
        match error.fault.kind:
            case "unreachable" | "address" | "timeout" | "dropped":
                return [Finding(address.label, False, message)]
            case "key" | "billing":
                return [address, Finding(accepted.label, False, message)]
            case "model":
                with suppress(ModelError):
                    if names := ", ".join(await endpoints.list_models(profile, key)):
                        message += "\n" + tr(
                            "The endpoint offers these models: {names}", names=one_line(names, 300)
                        )
                return [address, Finding(tr("Model"), False, message)]
        return [address, Finding(tr("Tool call"), False, message)]
    return [address, accepted, _check_tool_call(reply, endpoints.learned(profile))]


def _check_tool_call(reply: Reply, learned: list[str]) -> Finding:
    called = any(
        read_arguments(call.raw, _TOOL.parameters, call.cut_off).values == {"number": 417}
        for call in reply.calls
        if call.name == _TOOL.name
    )
    if called:
        verdict = tr("The model called the test tool correctly.")
    elif reply.cut_off:
        verdict = tr("The reply ran out of tokens. Allow more tokens in a reply.")
    else:
        verdict = tr(
            "The model did not call the test tool. Try the json protocol, or another model."
        )
    return Finding(tr("Tool call"), called, "\n".join([verdict, *learned]))
