"""Explain a failure in the user's language: the cause, the provider's message and the fix."""

from urllib.parse import urlsplit

from ...base.language import tr
from ...base.text import one_line
from ...config.masking import MIN_SECRET_CHARS, mask
from ...config.settings import Profile
from ..messages import Fault
from .failures import MAX_DETAIL_CHARS, MAX_WAIT_SECONDS, RequestFailure, context_sizes


def public_url(url: str) -> str:
    """Return the address without its login and query, which may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def explain(failure: RequestFailure, profile: Profile, key: str) -> Fault:
    cause, remedy = _advice(failure, profile)
    wait = failure.retry_after or 0
    if (failure.retryable or failure.kind == "cap") and wait > MAX_WAIT_SECONDS:
        remedy = tr(
            "It asks for a wait of {minutes} minutes. Try again then, or switch the model.",
            minutes=round(wait / 60),
        )
    detail = mask(failure.detail, [key] if len(key) >= MIN_SECRET_CHARS else [])
    status = f"HTTP {failure.status}" if failure.status else ""
    details = ": ".join(filter(None, [status, one_line(detail, MAX_DETAIL_CHARS)]))
    message = "\n".join(filter(None, [cause, details, remedy]))
    sizes = context_sizes(failure) if failure.kind == "context" else (None, None)
    return Fault(failure.kind, message, failure.status, *sizes)


def _advice(failure: RequestFailure, profile: Profile) -> tuple[str, str]:
    url = public_url(profile.url)
    match failure.kind:
        case "key":
            return (
                tr("The API key is missing or was refused."),
                tr(
                    "Enter a key for {url} in Settings. Some keys work in one region only.", url=url
                ),
            )
        case "billing":
            return (
                tr("The account's balance or quota is used up."),
                tr("Add credit with the provider, or switch the model."),
            )
        case "cap":
            return (
                tr("A usage limit of your plan was reached. It lasts for hours or longer."),
                tr("Switch the model until the limit is reset, or change your plan."),
            )
        case "plan":
            return (
                tr("Your plan does not include the model “{model}”.", model=profile.model),
                tr("Choose another model, or change your plan with the provider."),
            )
        case "account":
            return (
                tr("A setting of your account with the provider forbids this request."),
                tr("Change the account's settings on the provider's website, or switch the model."),
            )
        case "body_size":
            return (
                tr("The request has more bytes than the server or its proxy accepts."),
                tr("Send less at a time, switch off some tools, or raise the server's size limit."),
            )
        case "filtered":
            return tr("The provider's content filter refused the request."), ""  # the loop adds it
        case "filtered_reply":
            return (
                tr("The provider's content filter stopped the reply."),
                tr("Try again, reword the message, or switch the model."),
            )
        case "model":
            return (
                tr("The endpoint does not offer the model “{model}”.", model=profile.model),
                tr("Choose one from the model list in Settings."),
            )
        case "address":
            return (
                tr("{url} does not answer as a model's API does.", url=url),
                tr("Check the address in Settings. Many addresses end in /v1."),
            )
        case "unreachable":
            return (
                tr("Could not connect to {url}.", url=url),
                tr("Check the address, the network and the proxy, and that the server is running."),
            )
        case "timeout":
            return (
                tr("The request timed out: the model sent nothing for too long."),
                tr("Try again. For a slow model, raise timeout_seconds in its profile."),
            )
        case "dropped":
            return (
                tr("The connection was lost before the reply was complete."),
                tr("Try again. If it keeps happening, check the network and the proxy."),
            )
        case "rate":
            return (
                tr("The provider's rate limit was reached."),
                tr("Wait a little and try again, or lower max_requests in the profile."),
            )
        case "server":
            return (
                tr("The provider failed to produce a reply."),
                tr("Try again later, or switch the model."),
            )
        case "context":
            return (
                tr("The chat is too long for the model's context."),
                tr("Lower the profile's context size to the model's own, or start a new chat."),
            )
        case "parameter":
            return (
                tr("The model does not accept a part of the request."),
                tr("Set the profile's protocol and API to auto, or switch the model."),
            )
        case "too_large":
            return (
                tr("The reply was too large, and was cut off."),
                tr("Ask for less at a time, or limit the tokens of a reply in the profile."),
            )
        case "refused":
            return (
                tr("The provider refused the request."),
                tr("Reword the message, check the profile, or switch the model."),
            )
