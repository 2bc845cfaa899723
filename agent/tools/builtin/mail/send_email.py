"""Email: sent through the user's account or, where there is none, left as a draft."""

import mimetypes
from typing import Annotated

import msgspec

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json, Record
from ....base.text import storable
from ....base.threads import in_thread
from ....config.home import moved_into
from ....config.settings import Email
from ...functions import tool
from ...plan import Outcome, Plan
from ...tool import ToolContext
from ..files import changes
from . import smtp
from .files import MAX_ATTACHED_MEGABYTES, find_files, read_again
from .recipients import Mailbox, mailboxes

MAX_SUBJECT_CHARS = 2000


class _ShownAsString:
    """Shows the model a string. A list is accepted too, but saying so confuses small models."""

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> Json:
        return {"type": "string"}


OneOrMany = Annotated[str | list[str] | None, _ShownAsString()]


class MailData(Record, frozen=True):
    """The plan's data. The text is the plan's body."""

    account: str  # "" for a draft
    sender: Mailbox | None
    to: tuple[Mailbox, ...]
    cc: tuple[Mailbox, ...]
    subject: str
    attachments: dict[str, str]  # path and fingerprint
    from_chat: dict[str, str] = {}  # noqa: RUF012 - name and fingerprint; msgspec copies it


@tool(kind="write")
def send_email(
    to: OneOrMany,
    subject: str,
    body: str,
    context: ToolContext,
    cc: OneOrMany = "",
    attachments: OneOrMany = "",
) -> Plan:
    """Send an email. Use when the user asks to email someone. Attachments are file paths,
    or the names of files attached to this chat."""
    account = context.settings.email
    first = mailboxes(to or "")
    if not first:
        raise StepglassError(tr("The email has no recipient. Give an address in “to”."))
    if len(subject) > MAX_SUBJECT_CHARS:
        raise StepglassError(
            tr("The subject is over {limit} characters long. Shorten it.", limit=MAX_SUBJECT_CHARS)
        )
    addressed = {each.address.lower() for each in first}
    files = find_files(attachments, context)
    mail = MailData(
        account=_account_identity(account),
        sender=smtp.sender(account) if account.host.strip() or account.sender.strip() else None,
        to=tuple(first),
        cc=tuple(each for each in mailboxes(cc or "") if each.address.lower() not in addressed),
        subject=storable(" ".join(subject.splitlines()).strip()),  # a break would add a header
        attachments={str(each.path): each.fingerprint for each in files if each.path},
        from_chat={each.name: each.fingerprint for each in files if not each.path},
    )
    fields = [
        (tr("From"), str(mail.sender or "")),
        (tr("To"), ", ".join(map(str, mail.to))),
        (tr("Cc"), ", ".join(map(str, mail.cc))),
        (tr("Subject"), mail.subject),
        *((tr("Attachment"), each.description) for each in files),
        (tr("Server"), smtp.server(account) if mail.account else ""),
    ]
    draft = tr("No mail account is set up, so this is saved as a draft and not sent.")
    return Plan(
        title=tr("Send this email?") if mail.account else tr("Save this email as a draft?"),
        button=tr("Send email") if mail.account else tr("Save draft"),
        view="mail",
        fields=tuple((label, value) for label, value in fields if value),
        body=storable(body),
        warnings=() if mail.account else (draft,),
        undoable=not mail.account,
        recipients=tuple(each.address for each in mail.to + mail.cc),
        data=msgspec.json.decode(msgspec.json.encode(mail)),
    )


@send_email.on_commit
async def _send(plan: Plan, context: ToolContext) -> Outcome:
    mail, account = msgspec.convert(plan.data, MailData), context.settings.email
    if mail.account != _account_identity(account):
        raise StepglassError(
            tr("The mail account changed after the preview, so nothing was sent. Ask again.")
        )
    message = await in_thread(_build_message, mail, plan.body, context)
    if not mail.account:
        return await in_thread(_save_draft, mail, message, context)
    password = await context.keys.get(smtp.password_name(account))
    refused = await smtp.deliver(account, password, plan.recipients, message)
    accepted = [address for address in plan.recipients if address not in refused]
    lines = [
        tr("Not sent to {address}: the server refused it ({cause}).", address=address, cause=cause)
        for address, cause in refused.items()
    ]
    if accepted:
        sent = tr("Sent. The server accepted the email for {to}.", to=", ".join(accepted))
        lines.insert(0, sent)
    return Outcome("\n".join(lines), ok=bool(accepted))


def _save_draft(mail: MailData, message: bytes, context: ToolContext) -> Outcome:
    stem = changes.file_stem(mail.subject, default="Draft")
    path = changes.create(context.home.outbox, stem, ".eml", message)
    return Outcome(
        tr(
            "Not sent: no mail account is set up. The email was saved as a draft, {path} "
            "({size} bytes), to open and send from a mail program.",
            path=path,
            size=len(message),
        ),
        undo=changes.undo_receipt(path, None, message),
        file=str(path),
    )


@send_email.on_undo
def _discard_draft(receipt: Json, context: ToolContext) -> str:
    path = moved_into(context.home.outbox, receipt["path"])
    return changes.restore(receipt | {"path": str(path)}, 2 * MAX_ATTACHED_MEGABYTES)


def _account_identity(account: Email) -> str:
    """The settings that decide which server sends a mail, and from which address."""
    if not account.host.strip():
        return ""
    return f"{account.security} {smtp.server(account)} {account.username} {account.sender}"


def _build_message(mail: MailData, body: str, context: ToolContext) -> bytes:
    from email import policy, utils
    from email.message import EmailMessage

    def address_header(people: tuple[Mailbox, ...]) -> str:
        return ",\r\n ".join(
            utils.formataddr(each)
            if _is_plain(each.name)
            else f"{_encode_header(each.name)} <{each.address}>"
            for each in people
        )

    message = EmailMessage(policy.SMTP.clone(cte_type="7bit", refold_source="none"))
    headers = {
        "From": address_header((mail.sender,) if mail.sender else ()),
        "To": address_header(mail.to),
        "Cc": address_header(mail.cc),
        "Subject": mail.subject if _is_plain(mail.subject) else _encode_header(mail.subject),
        "Date": utils.formatdate(localtime=True),
    }
    if mail.account and mail.sender:
        headers["Message-ID"] = utils.make_msgid(domain=mail.sender.address.partition("@")[2])
    else:
        headers["X-Unsent"] = "1"  # mail programs then open it ready to send
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    message.set_content(body)
    for file in read_again(mail.attachments, mail.from_chat, context):
        kind, compression = mimetypes.guess_type(file.name)
        if (
            not kind or compression or kind.startswith("message/")
        ):  # these would not arrive as they are
            kind = "application/octet-stream"
        main, _, sub = kind.partition("/")
        filename = " ".join(file.name.replace("=?", "=_").splitlines())
        message.add_attachment(file.data, maintype=main, subtype=sub, filename=filename)
    return message.as_bytes()


def _is_plain(text: str) -> bool:
    return len(text) < 200 and text.isascii() and text.isprintable() and "=?" not in text


def _encode_header(text: str) -> str:
    """Left to itself, the email package would decode any =?...?= here, line breaks included."""
    from email.header import Header

    return Header(text, "utf-8", maxlinelen=66).encode(linesep="\r\n")
