"""The "Test" button: does the address answer, is the key good, and can the model call a tool?"""

import dataclasses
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
    after_refusal=True,
)


@dataclass(frozen=True)
class Finding:
    label: str
    ok: bool
    message: str


async def probe(endpoints: EndpointPool, profile: Profile, key: str) -> list[Finding]:
    """Run the checks until one fails. This sends small requests, and runs no tool."""
    address = Finding(tr("Address"), True, tr("The endpoint answers."))
    accepted = Finding(
        tr("Key"), True, tr("The key is accepted.") if key else tr("No key is needed.")
    )
    try:
        if not profile.model:
            await endpoints.list_models(profile, key)  # often public, so it does not test the key
            advice = tr("Choose one from the model list in Settings.")
            return [address, Finding(tr("Model"), False, advice)]
        reply = await _ask(endpoints, profile, key)
    except ModelError as error:
        message = error.fault.message
        match error.fault.kind:
            case "unreachable" | "address" | "timeout" | "dropped":
                return [Finding(address.label, False, message)]
            case "key" | "billing" | "cap" | "account":
                return [address, Finding(accepted.label, False, message)]
            case "plan":
                return [address, accepted, Finding(tr("Model"), False, message)]
            case "model":
                with suppress(ModelError):
                    if names := ", ".join(await endpoints.list_models(profile, key)):
                        message += "\n" + tr(
                            "The endpoint offers these models: {names}", names=one_line(names, 300)
                        )
                return [address, Finding(tr("Model"), False, message)]
        return [address, Finding(tr("Tool call"), False, message)]
    is_native = endpoints.model(profile, key).dialect.protocol == "native"
    if profile.protocol == "auto" and is_native and not (reply.calls or reply.cut_off):
        with suppress(ModelError):  # the first reply then stands
            reply = await _ask(endpoints, profile, key)  # one miss may be chance
            if not reply.calls and _called(
                await _ask(endpoints, replace(profile, protocol="json"), key)
            ):
                await endpoints.use_json_protocol(profile)
                switched = tr(
                    "The model ignored native tools, but called the test tool by the JSON action "
                    "protocol. Stepglass now uses that protocol for this model."
                )
                return [address, accepted, Finding(tr("Tool call"), True, switched)]
    return [address, accepted, _check_tool_call(reply, endpoints.learned(profile))]


async def _ask(endpoints: EndpointPool, profile: Profile, key: str) -> Reply:
    model = endpoints.model(replace(profile, tool_choice="auto"), key)
    prompt = dataclasses.replace(_PROMPT, adapted={})
    return await dataclasses.replace(model, waits_for_rate_limit=False).ask(prompt, NullObserver())


def _called(reply: Reply) -> bool:
    return any(
        read_arguments(call.raw, _TOOL.parameters, call.cut_off).values == {"number": 417}
        for call in reply.calls
        if call.name == _TOOL.name
    )


def _check_tool_call(reply: Reply, learned: list[str]) -> Finding:
    if called := _called(reply):
        verdict = tr("The model called the test tool correctly.")
    elif reply.cut_off:
        verdict = tr("The reply ran out of tokens. Allow more tokens in a reply.")
    else:
        verdict = tr(
            "The model did not call the test tool. Try the json protocol, or another model."
        )
    return Finding(tr("Tool call"), called, "\n".join([verdict, *learned]))
