"""Each fault is read for what it says. The wordings imitate providers'; they are not recordings."""

import asyncio
import json
import threading
import time
from email.utils import formatdate

import pytest

from stepglass.base.language import set_language
from stepglass.config.settings import Profile
from stepglass.models.messages import ModelError
from support.endpoint import DONE, Raw, event, refuses, says


async def fault_of(asking):
    with pytest.raises(ModelError) as raised:
        await asking
    return raised.value.fault


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [
        (429, "余额不足或无可用资源包,请充值。", "billing"),
        (429, "Your account is in arrears, please recharge and try again", "billing"),
        (429, "You exceeded your current quota, please check your plan.", "billing"),
        (400, "Access denied, please make sure your account is in good standing.", "billing"),
        (400, "Your credit balance is too low to access the API.", "billing"),
        (403, "Your newly created team doesn't have any credits yet.", "billing"),
        (429, "You exceeded your current quota. Please retry in 0.001s.", "rate"),
        (429, "Rate limit reached on tokens per minute. Upgrade at /settings/billing", "rate"),
        (429, "Too many tokens, please wait before trying again.", "rate"),
        (429, "您当前使用该API的并发数过高，请降低并发", "rate"),
        (400, "API key not valid. Please pass a valid API key.", "key"),
        (400, "Incorrect API key provided: xa***z.", "key"),
        (401, "令牌已过期或验证不正确", "key"),
        (403, "Forbidden", "key"),
        (403, "Country, region, or territory not supported", "refused"),
        (404, 'model "qwen3" not found, try pulling it first', "model"),
        (400, "模型不存在，请检查模型代码。", "model"),
        (404, "404 page not found", "address"),
        (400, "系统检测到输入或生成内容可能包含不安全或敏感内容", "filtered"),
        (400, "Bad request", "refused"),
        (400, "Prompt 超长", "context"),
        (400, "invalid params, context window exceeds limit (2013)", "context"),
        (400, "Request has 9100 tokens, but the limit is 8000 tokens", "context"),
        (400, "This model supports at most 8000 tokens, got 9100", "context"),
        (400, "total tokens exceed the model's limit of 8000", "context"),
        (400, "prompt does not fit in the context window", "context"),
        (500, "context overflow: 9000 > 8000", "context"),
        (422, "request is too long: 9100 tokens", "context"),
        (429, "You used 9100 tokens, limit 8000", "rate"),
        (413, "Request Entity Too Large", "body_size"),
        (500, "context deadline exceeded", "server"),
        (529, "Overloaded", "server"),
        (408, "Request Timeout", "timeout"),
        (429, "You've hit your session limit · resets 3am", "cap"),
        (429, "5-hour window exhausted", "cap"),
        (429, "You have used all 50 free requests for today.", "cap"),
        (429, "Quota exhausted: 60 requests in 60 seconds", "rate"),
        (429, "Insufficient quota in the current 60s window", "rate"),
        (429, "Rate limit reached. Add a payment method to increase it.", "rate"),
        (403, "QPS limit exceeded", "rate"),
        (400, "Request limit reached, slow down", "rate"),
        (403, "This model is for Pro subscribers only.", "plan"),
        (403, "Upgrade your plan to use this model", "plan"),
        (403, "该令牌无权使用模型 m", "plan"),
        (429, "Your tier has an allowance of zero requests for this model", "plan"),
        (403, "Your account has been suspended for non-payment", "billing"),
        (429, "Your trial has expired.", "billing"),
        (404, "No provider satisfies your zero data retention requirement", "account"),
        (403, "You must accept the model's terms in the console first", "account"),
        (400, "context_too_large", "context"),
        (400, "Input is 210000 tokens, which is more than the model can take", "context"),
        (400, "The conversation has grown past the model's token window", "context"),
        (400, "Sequence length 9000 is larger than 8192", "context"),
        (400, "对话内容太长，请新建对话", "context"),
        (500, "KV cache is full", "context"),
        (400, "Your request was stopped by our guardrails", "filtered"),
        (400, "Input triggered the safety classifier", "filtered"),
        (400, "请求包含受限信息，已被拦截", "filtered"),
        (400, "Request must be smaller than 4 MB", "body_size"),
        (410, "The model m has reached its end of life", "model"),
    ],
)
async def test_the_error_message_decides_the_kind_and_whether_to_retry(
    status, words, kind, ask, endpoint
):
    endpoint.otherwise = refuses(status, words)
    fault = await fault_of(ask())
    assert (fault.kind, fault.status) == (kind, status)
    assert fault.message.splitlines()[1] == f"HTTP {status}: {words}"
    attempts = {"rate": 3 if "retry in" in words else 5, "server": 3, "timeout": 3, "address": 2}
    assert len(endpoint.bodies) == attempts.get(kind, 1)


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 9100 tokens "
        "(9000 in the messages, 100 in the completion).",
        "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        "Your request exceeded model token limit: 8192 (requested: 9000)",
        "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs` tokens",
        "too many tokens: total number of tokens in the prompt cannot exceed 8192 - received 9000.",
        "Trying to keep the first 9000 tokens when context the overflows. However, the model is "
        "loaded with context length of only 8192 tokens",
        "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
        "prompt token count of 9000 exceeds the limit of 8192",
        "Request too large for model on tokens per minute (TPM): Limit 8,192, Requested 9,000",
    ],
)
async def test_an_overflow_names_its_sizes_and_is_left_to_the_loop(words, ask, endpoint, endpoints):
    endpoint.play(refuses(500, words))
    fault = await fault_of(ask())
    assert (fault.kind, fault.context_limit, fault.prompt_tokens) == ("context", 8192, 9000)
    for setting, size in ((64_000, 8192), (32_000, 32_000)):
        profile = Profile(url=endpoint.url, model="scripted", context_tokens=setting)
        assert endpoints.model(profile, "").context_tokens == size


@pytest.mark.parametrize(
    "body",
    [
        '[{"error": {"code": 400, "message": "不行", "status": "INVALID_ARGUMENT"}}]',
        '{"detail": "不行"}',
        '{"error": "不行"}',
        '{"errors": [{"message": "不行"}]}',
        '{"code": 20015, "msg": "不行"}',
        json.dumps({"error": {"message": json.dumps({"error": {"message": "不行"}})}}),
        '"不行"',
        "不行",
        "不行".encode("gbk"),
        'data: {"error": {"message": "不行"}}\n\n',
        "<html><style>p {}</style><h1>不行</h1></html>",
    ],
)
async def test_the_providers_message_is_found_in_a_body_of_any_shape(body, ask, endpoint):
    endpoint.play(Raw(body, 400, "application/octet-stream"))
    assert "\nHTTP 400: 不行\n" in (await fault_of(ask())).message


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ('{"error": "Unexpected endpoint or method. (POST /chat/completions)"}', "address", "/v1"),
        ("<!doctype html><title>Router login</title>", "address", "Router login"),
        ('{"hello": "world"}', "address", "world"),
        ("", "server", "empty"),
        (
            '{"choices": null, "base_resp": {"status_code": 1008, '
            '"status_msg": "insufficient balance"}}',
            "billing",
            "insufficient balance",
        ),
        ('{"code": 401, "msg": "token expired", "success": false}', "key", "token expired"),
        (event({"content": "So"}) + b'data: {"error": {"message": "Boom"}}\n\n', "server", "Boom"),
        (b"event: error\ndata: Overloaded\n\n", "server", "Overloaded"),
        (b'error: {"code": 400, "message": "context size exceeded"}\n\n', "context", "exceeded"),
        (event({"content": "So"}, "content_filter") + DONE, "filtered_reply", "content_filter"),
        (event({"content": "So"}, "network_error") + DONE, "server", "network_error"),
    ],
)
async def test_a_200_that_is_no_reply_names_its_cause(body, kind, words, ask, endpoint):
    endpoint.otherwise = Raw(body)
    fault = await fault_of(ask())
    assert fault.kind == kind
    assert words in fault.message


async def test_a_failed_generation_is_retried_and_not_adapted(ask, endpoint, observer):
    endpoint.otherwise = refuses(
        400, "tool x is not allowed: no max_tokens", code="tool_use_failed"
    )
    assert "tool x is not allowed" in (await fault_of(ask(max_reply_tokens=9))).message
    assert len(endpoint.bodies) == 3
    assert len(set(endpoint.bodies)) == 1
    (_, first, _), (_, second, _), (_, last, _) = observer.failures
    assert 0 < first < second
    assert last is None


async def test_a_message_is_in_the_persons_language_and_holds_no_key(ask, endpoint):
    set_language("zh")
    endpoint.play(refuses(401, "Bad key sk-secret-123"))
    message = (await fault_of(ask(key="sk-secret-123"))).message
    assert message.splitlines()[:2] == ["API 密钥缺失或被拒绝。", "HTTP 401: Bad key [key hidden]"]


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
async def test_retry_after_is_honoured_and_the_wait_can_be_stopped(form, ask, endpoint, observer):
    headers = {
        "seconds": {"Retry-After": "60"},
        "milliseconds": {"retry-after-ms": "60000", "Retry-After": "1"},
        "date": {"Retry-After": formatdate(time.time() + 60, usegmt=True)},
    }
    endpoint.play(Raw("Slow down", 429, headers=headers[form]))
    asking = asyncio.create_task(ask())
    while not observer.failures:
        await asyncio.sleep(0.005)
    asking.cancel()
    await asyncio.wait([asking])
    assert 50 < observer.failures[0][1] < 61
    assert (asking.cancelled(), len(endpoint.bodies)) == (True, 1)


async def test_a_wait_of_an_hour_is_left_to_the_person(ask, endpoint):
    endpoint.play(Raw("Slow down", 429, headers={"Retry-After": "3600"}))
    assert "60 minutes" in (await fault_of(ask())).message


@pytest.fixture
def stall():
    """Makes a body that goes silent after these chunks."""
    over = threading.Event()

    def body(*chunks):
        yield from chunks
        over.wait()

    yield body
    over.set()


async def test_silence_times_out_and_is_retried(ask, endpoint, observer, stall):
    endpoint.otherwise = lambda _: Raw(stall(event({"content": "So"})))
    assert (await fault_of(ask(timeout_seconds=0.1))).kind == "timeout"
    assert len(observer.requests) == 3


async def test_a_built_in_model_may_be_slow_to_begin_but_not_to_go_on(
    ask, endpoint, observer, stall
):
    def slow():
        time.sleep(0.2)
        yield from stall(event({"content": "So"}))

    endpoint.play(Raw(slow()))
    await ask(builtin="small", timeout_seconds=0.1)
    assert observer.bodies[0] == event({"content": "So"})
    assert observer.failures[0][0].kind == "timeout"


async def test_a_reply_is_not_held_up_by_a_connection_that_stays_open(ask, endpoint, stall):
    endpoint.play(Raw(stall(says("Whole.").body)))
    assert (await ask(timeout_seconds=600)).text == "Whole."


async def test_a_connection_that_is_cut_is_retried(ask, endpoint, observer):
    def cut():
        yield event({"content": "So"})
        raise ConnectionResetError

    endpoint.play(Raw(cut()))
    assert (await ask()).text == "Done."
    assert observer.failures[0][0].kind == "dropped"


async def test_an_observers_error_is_not_reported_as_a_network_error(ask, observer):
    def full(chunk):
        raise OSError("disk full")

    observer.received = full
    with pytest.raises(OSError, match="disk full"):
        await ask()
