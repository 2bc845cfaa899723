import email
import email.policy
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.base.errors import OutcomeUnknown, StepglassError
from stepglass.chats.attachments import attach_data
from stepglass.config.settings import Files, Settings
from stepglass.log.events import Attachment
from stepglass.tools.builtin.mail.recipients import mailboxes
from stepglass.tools.builtin.mail.send_email import send_email
from stepglass.tools.builtin.mail.smtp import check_account, mail_presets, password_name
from stepglass.tools.plan import Plan
from support.chats import asked, statuses, told
from support.endpoint import calls
from support.smtp import SENDER, MailServer, certify

MAIL = {"to": "a@example.com", "subject": "周报", "body": "你好\n.\n<b>再见</b>\n"}


@pytest.fixture
def server():
    with MailServer() as server:
        yield server


def using(context, account, password="", **changes):
    account = msgspec.structs.replace(account, **changes)
    context.keys.hold(password_name(account), password)
    files = Files((str(context.home.root.parent),))
    return replace(context, settings=Settings(email=account, files=files))


async def send(context, **arguments):
    plan = await send_email.prepare(MAIL | arguments, context)
    stored = msgspec.json.decode(msgspec.json.encode(plan), type=Plan)
    assert stored == plan == await send_email.prepare(MAIL | arguments, context)
    return await send_email.commit(stored, context)


@pytest.mark.parametrize(
    "written",
    [
        "a@example.com, b@example.com",
        "a@example.com；b＠example.com。",
        "a@example.com、b@example.com，A@example.com",
        "a@example.com and b@example.com",
        "a@example.com\nmailto:b@example.com;",
        '"Sales, North" <a@example.com>; 财务部（b@example.com）',
        "['a@example.com', \"b@example.com\"]",
        ["a@example.com", "Support <b@example.com>"],
    ],
)
def test_recipients_are_read_as_people_write_them(written):
    assert [each.address for each in mailboxes(written)] == ["a@example.com", "b@example.com"]


@pytest.mark.parametrize(
    "written",
    [
        "my boss",
        "a@example.com, b",
        "a@example.com\r\nBcc: b@example.com",
        "a@example.com <b@example.com>",
        "a@@example.com",
        "a\u202e@example.com",
    ],
)
def test_what_is_no_address_is_refused_and_not_dropped(written):
    with pytest.raises(StepglassError, match="not an email address"):
        mailboxes(written)


async def test_what_arrives_is_what_was_previewed(context, server, tmp_path):
    (tmp_path / "报表.csv").write_bytes(b"\xff\r\n1\n")
    more = {"cc": ["财务部 <b@example.com>"], "attachments": "报表.csv"}
    outcome = await send(using(context, server.account), **more)
    assert outcome.text == "Sent. The server accepted the email for a@example.com, b@example.com."
    [mail] = server.received
    assert (mail.sender, mail.recipients) == (SENDER, ["a@example.com", "b@example.com"])
    assert (mail.message["Subject"], mail.message["Cc"]) == ("周报", "财务部 <b@example.com>")
    assert mail.message.get_body().get_content().splitlines() == MAIL["body"].splitlines()
    [file] = mail.message.iter_attachments()
    assert (file.get_filename(), file.get_payload(decode=True)) == ("报表.csv", b"\xff\r\n1\n")
    assert server.logins == []


async def test_with_no_account_plan_and_result_say_draft(context):
    assert "draft" in (await send_email.prepare(MAIL, context)).text()
    outcome = await send(context)
    assert outcome.text.startswith("Not sent")
    assert Path(outcome.file) == context.home.outbox / "周报.eml"
    assert email.message_from_bytes(Path(outcome.file).read_bytes())["X-Unsent"] == "1"
    await send_email.undo(outcome.undo, context)
    assert not Path(outcome.file).exists()


PIECES = ["\r\n", "\n", "\u2028", "Bcc: x@example.com", "=?utf-8?q?=0D=0ABcc:_x?=", "长" * 30, " "]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
async def test_no_subject_adds_a_header(context, text):
    outcome = await send(context, subject=f"Hi{text}!")
    message = email.message_from_bytes(Path(outcome.file).read_bytes(), policy=email.policy.default)
    assert "Bcc" not in message
    assert message["Subject"] == " ".join(f"Hi{text}!".splitlines())


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_the_password_goes_only_to_a_trusted_server(context, tmp_path, monkeypatch, security):
    with MailServer(security, certify(tmp_path / "server.pem")) as server:
        context = using(context, server.account, "app-password")
        with pytest.raises(StepglassError, match=r"(?i)certificate"):
            await send(context)
        assert server.logins == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
        assert "Logged in" in await check_account(server.account, "app-password")
        with pytest.raises(StepglassError, match="app password"):
            await check_account(server.account, "usual")
        assert server.received == []
        await send(context)
        assert server.logins[-1] == (SENDER, "app-password")
        assert len(server.received) == 1


@pytest.mark.parametrize(("security", "cause"), [("none", "unencrypted"), ("starttls", "STARTTLS")])
async def test_the_password_never_travels_in_clear(context, server, security, cause):
    with pytest.raises(StepglassError, match=cause):
        await send(using(context, server.account, "app-password", security=security))
    assert server.logins == server.received == []


@pytest.mark.parametrize("to", ["a@example.com, b@example.com", "b@example.com"])
async def test_refused_recipients_are_reported(context, server, to):
    server.refused = {"b@example.com"}
    outcome = await send(using(context, server.account), to=to)
    assert "Not sent to b@example.com: the server refused it (550 No such user)" in outcome.text
    assert outcome.ok == ("a@" in to) == ("accepted" in outcome.text) == bool(server.received)


@pytest.mark.parametrize("after_data", ["hang", "drop"])
async def test_silence_after_the_data_is_an_unknown_outcome(context, server, after_data):
    server.after_data = after_data
    with pytest.raises(OutcomeUnknown, match="may or may not"):
        await send(using(context, server.account, timeout_seconds=1))
    assert len(server.received) == 1


async def test_a_refusal_or_a_server_that_is_down_is_a_plain_error(context):
    with MailServer() as server:
        server.after_data = "reject"
        with pytest.raises(StepglassError, match=r"Nothing was sent.*554"):
            await send(using(context, server.account))
    with pytest.raises(StepglassError, match="Nothing was sent"):
        await send(using(context, server.account))


async def test_a_plan_lapses_when_the_account_or_an_attachment_changes(context, server, tmp_path):
    draft = await send_email.prepare(MAIL, context)
    context = using(context, server.account)
    with pytest.raises(StepglassError, match="account changed"):
        await send_email.commit(draft, context)
    (tmp_path / "a.txt").write_text("public")
    plan = await send_email.prepare(MAIL | {"attachments": ["a.txt"]}, context)
    (tmp_path / "a.txt").write_text("secret")
    with pytest.raises(StepglassError, match="changed after the preview"):
        await send_email.commit(plan, context)
    with pytest.raises(StepglassError, match="own data"):
        await send(context, attachments="home/settings.toml")
    assert server.received == []


def test_each_preset_is_encrypted_and_explains_its_password():
    presets = mail_presets()
    assert [each.label for each in presets] == ["Gmail", "QQ Mail", "163 Mail"]
    assert all(each.security == "tls" and "password" in each.advice for each in presets)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
async def test_a_refusal_in_chinese_is_readable(context, server, encoding):
    server.refused = {"a@example.com"}
    server.refusal = "550 用户不存在".encode(encoding)
    assert "(550 用户不存在)" in (await send(using(context, server.account))).text


@pytest.mark.parametrize(
    ("sender", "reply", "advice"),
    [
        (SENDER, "535 Error: 请使用授权码登录", "authorisation code"),
        (SENDER, "535 Login fail. See https://help.mail.qq.com/detail", "authorisation code"),
        ("me@163.com", "535 Error: authentication failed", "authorisation code"),
        ("me@126.com", "550 User has no permission", "authorisation code"),
        (SENDER, "535 Error: authentication failed", "app password"),
    ],
)
async def test_a_refused_login_says_what_to_enter(tmp_path, monkeypatch, sender, reply, advice):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    with MailServer("tls", certify(tmp_path / "server.pem")) as server:
        server.login_refusal = reply.encode("gbk")
        with pytest.raises(StepglassError, match=advice) as refused:
            await check_account(msgspec.structs.replace(server.account, sender=sender), "usual")
    assert reply in str(refused.value)


@pytest.mark.parametrize("names", [["报价, 新.csv", "b.txt"], "报价, 新.csv\nb.txt"])
async def test_an_attachment_is_mailed_by_its_name_after_a_restart(
    engine_with, endpoint, home, names
):
    files = {"报价, 新.csv": "品名,价格\r\n茶,12\r\n".encode("gbk"), "b.txt": b"b"}
    endpoint.play(calls("send_email", **MAIL, attachments=names))
    attached = [await attach_data(*each) for each in files.items()]
    chat = engine_with().chat((await asked(engine_with(), attachments=attached)).id)
    [call] = chat.history.waiting
    assert "报价, 新.csv, as you attached it to this chat (18 bytes)" in call.plan.text()
    await chat.approve(call.id)
    [draft] = home.outbox.glob("*.eml")
    parts = email.message_from_bytes(draft.read_bytes(), policy=email.policy.default)
    assert {x.get_filename(): x.get_payload(decode=True) for x in parts.iter_attachments()} == files


@pytest.mark.parametrize(
    ("name", "error"), [("old.txt", "Only the text of old.txt"), ("x.txt", "this chat: old.txt")]
)
async def test_an_attachment_that_cannot_be_mailed_is_explained(engine, endpoint, name, error):
    endpoint.play(calls("send_email", **MAIL, attachments=name))
    chat = await asked(engine, attachments=[Attachment("a", "old.txt", "text")])
    assert statuses(chat) == ["error"] and error in told(endpoint)
