"""Talking to the user's mail server."""

import importlib
import re
import ssl
import tomllib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .... import resources
from ....base.errors import OutcomeUnknown, StepglassError
from ....base.language import tr
from ....base.text import decode, storable
from ....base.threads import in_thread
from ....config.keys import password_name as password_name
from ....config.masking import mask
from ....config.settings import Email
from .recipients import Mailbox, mailboxes

if TYPE_CHECKING:
    from aiosmtplib import SMTP

_DEFAULT_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_MIN_BYTES_PER_SECOND = 20_000  # the slowest upload that we wait for
# Tencent's and NetEase's mail takes an authorisation code in place of the password.
_CODE_DOMAINS = re.compile(r"[.@](qq\.com|foxmail\.com|163\.com|126\.com|yeah\.net)\b(?!\.)", re.I)
_CODE_WORDS = re.compile(r"授权码|授權碼|authori[sz](ation|ed) code", re.I)


@dataclass(frozen=True)
class MailPreset:
    label: str
    host: str
    port: int
    security: Literal["tls", "starttls", "none"]
    advice: str


def mail_presets() -> list[MailPreset]:
    advice = {
        "gmail": tr(
            "Gmail does not take your usual password. Turn on 2-Step Verification, make an app "
            "password at myaccount.google.com/apppasswords, and enter that here."
        ),
        "qq": tr(
            "QQ Mail does not take your QQ password. In its account settings, turn on the "
            "POP3/IMAP/SMTP service, make an authorisation code, and enter that here."
        ),
        "163": tr(
            "163 Mail does not take your usual password. Under Settings, POP3/SMTP/IMAP, turn on "
            "the SMTP service, make an authorisation code, and enter that here."
        ),
    }
    labels = {"qq": tr("QQ Mail"), "163": tr("163 Mail"), "gmail": "Gmail"}
    presets = tomllib.loads(resources.read("presets/mail.toml"))
    return [MailPreset(labels[key], advice=advice[key], **each) for key, each in presets.items()]


def server(account: Email) -> str:
    return f"{account.host.strip()}:{_port(account)}"


def sender(account: Email) -> Mailbox:
    match mailboxes(account.sender):
        case [only]:
            return only
    raise StepglassError(tr("The mail account needs one sender address. Enter it in Settings."))


async def check_account(account: Email, password: str) -> str:
    """Connect and log in, send nothing, and say how it went. A failure is raised."""
    if not account.host.strip():
        raise StepglassError(tr("Enter the mail server's name first."))
    sender(account)
    async with _session(account, password):
        if password:
            return tr("Logged in to {server}. No mail was sent.", server=server(account))
        return tr("Reached {server}, without logging in. No mail was sent.", server=server(account))


async def deliver(
    account: Email, password: str, recipients: Sequence[str], message: bytes
) -> dict[str, str]:
    """Send the message. Return the refused recipients, each with the server's reason."""
    async with _session(account, password) as smtp:
        from aiosmtplib import SMTPDataError, SMTPException, SMTPRecipientRefused

        await smtp.mail(sender(account).address)
        refused = {}
        for address in recipients:
            try:
                await smtp.rcpt(address)
            except SMTPRecipientRefused as error:
                refused[address] = _cause(error, password)
        if len(refused) == len(recipients):
            return refused
        try:
            await smtp.data(
                message, timeout=account.timeout_seconds + len(message) / _MIN_BYTES_PER_SECOND
            )
        except (SMTPException, OSError) as error:
            if isinstance(error, SMTPDataError) and error.code >= 400:
                raise  # the server refused, so we know that nothing was sent
            raise OutcomeUnknown(
                tr(
                    "{server} did not confirm the email ({cause}), so it may or may not have been "
                    "sent. Check with a recipient before sending it again.",
                    server=server(account),
                    cause=_cause(error, password),
                )
            ) from error
        return refused


@asynccontextmanager
async def _session(account: Email, password: str) -> AsyncIterator["SMTP"]:
    if password and account.security == "none":
        raise StepglassError(
            tr(
                "The password would be sent unencrypted, so nothing was sent. In Settings, "
                "choose TLS or STARTTLS, or remove the password."
            )
        )
    await in_thread(importlib.import_module, "aiosmtplib")
    from aiosmtplib import SMTP, SMTPAuthenticationError, SMTPException

    smtp = SMTP(
        use_tls=account.security == "tls",
        start_tls=account.security == "starttls",  # by default it would fall back to plain text
        tls_context=None if account.security == "none" else await in_thread(_tls_context),
        local_hostname="[127.0.0.1]",  # the computer's own name may be Chinese, or private
        timeout=account.timeout_seconds,
    )
    try:
        await smtp.connect(hostname=account.host.strip(), port=_port(account))
        if password:
            await _log_in(smtp, account.username.strip() or sender(account).address, password)
        yield smtp
        with suppress(SMTPException, OSError):  # the mail is sent even if QUIT fails
            await smtp.quit(timeout=2)
    except SMTPAuthenticationError as error:
        raise StepglassError(_login_refused(account, _cause(error, password))) from error
    except (SMTPException, OSError, ValueError) as error:
        raise StepglassError(
            tr(
                "Nothing was sent through {server}: {cause}. Check the connection, and the "
                "server, port, security and password in Settings.",
                server=server(account),
                cause=_cause(error, password),
            )
        ) from error
    finally:
        smtp.close()


async def _log_in(smtp: "SMTP", user: str, password: str) -> None:
    """Like `smtp.login`, which loses the reason if the server refuses and then hangs up."""
    from aiosmtplib import SMTPAuthenticationError, SMTPException

    if smtp.is_ehlo_or_helo_needed:
        await smtp.ehlo()
    methods = {"cram-md5": smtp.auth_crammd5, "plain": smtp.auth_plain, "login": smtp.auth_login}
    refusal = None
    for name in filter(methods.__contains__, smtp.supported_auth_methods):
        try:
            await methods[name](user, password)
            return
        except SMTPAuthenticationError as error:
            refusal = refusal or error
        except (SMTPException, OSError):
            if refusal is None:
                raise
            break
    if refusal:
        raise refusal
    await smtp.login(user, password)  # it says why there is no way to log in


def _login_refused(account: Email, cause: str) -> str:
    names = f"{account.host} {account.username or account.sender} {cause}"
    if _CODE_WORDS.search(cause) or _CODE_DOMAINS.search(names):
        return tr(
            "{server} refused the login ({cause}), so nothing was sent. It wants an authorisation "
            "code, not your usual password. In your mailbox's settings on the web, turn on the "
            "POP3/IMAP/SMTP service and make a code. Enter it as the password in Settings.",
            server=server(account),
            cause=cause,
        )
    return tr(
        "{server} refused the login ({cause}), so nothing was sent. Check the address and "
        "password in Settings: most providers want an app password, not your usual one.",
        server=server(account),
        cause=cause,
    )


def _tls_context() -> ssl.SSLContext:
    """The certificates that web requests trust: on macOS, Python's own default has none."""
    import httpx2

    return httpx2.create_ssl_context()


def _port(account: Email) -> int:
    return account.port or _DEFAULT_PORTS[account.security]


def _cause(error: Exception, password: str) -> str:
    """The server's own words, without the password if they repeat it."""
    from aiosmtplib import SMTPResponseException

    if isinstance(error, SMTPResponseException):
        return f"{error.code} {mask(_readable(error.message), [password])}"
    return mask(_readable(str(error)), [password]).rstrip(".") or type(error).__name__


def _readable(reply: str) -> str:
    """Chinese servers answer in GBK. The library keeps bytes that are not UTF-8 as surrogates."""
    if storable(reply) == reply:
        return reply
    return decode(reply.encode(errors="surrogateescape"), "gbk")
