"""A real mail server on loopback, which keeps what it is sent and can misbehave on request."""

import asyncio
import datetime
import email
import email.policy
import ipaddress
import ssl
import threading
from dataclasses import dataclass

from aiosmtpd.smtp import MISSING, SMTP, AuthResult

from stepglass.config.settings import Email

SENDER = "me@example.com"


@dataclass(frozen=True)
class Received:
    sender: str
    recipients: list[str]
    data: bytes

    @property
    def message(self):
        return email.message_from_bytes(self.data, policy=email.policy.default)


class MailServer:
    """Use it with `with`. For "tls" or "starttls", pass the context that `certify` gives."""

    def __init__(self, security="none", context=None, password="app-password"):
        self.received = []
        self.logins = []  # every user and password that it was told
        self.refused = set()  # recipients that get a 550
        self.refusal = "550 No such user"  # text, or bytes in another encoding
        self.login_refusal = None  # if set, it says this to a login and hangs up, as QQ does
        self.after_data = "accept"  # or "reject"; or keep the mail, then "hang" or "drop"
        self.got_data = threading.Event()
        self._security, self._password = security, password
        self._loop = asyncio.new_event_loop()
        self._sessions = []

        def session():
            self._sessions.append(
                SMTP(
                    self,
                    hostname="localhost",
                    tls_context=context if security == "starttls" else None,
                    authenticator=self._log_in,
                    auth_require_tls=False,  # a careless client would be let through, and seen
                    loop=self._loop,
                )
            )
            return self._sessions[-1]

        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        tls = context if security == "tls" else None
        self._server = self._run(self._loop.create_server(session, "127.0.0.1", 0, ssl=tls))
        self.port = self._server.sockets[0].getsockname()[1]

    @property
    def account(self):
        return Email(host="127.0.0.1", port=self.port, security=self._security, sender=SENDER)

    @property
    def settings(self):
        """The `[email]` table, to add to a settings.toml."""
        return (
            f'\n[email]\nhost = "127.0.0.1"\nport = {self.port}\n'
            f'security = "{self._security}"\nsender = "{SENDER}"\n'
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return self.refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_AUTH(self, server, session, envelope, arguments):
        if self.login_refusal is None:
            return MISSING
        server.loop.call_soon(server.transport.close)
        return self.login_refusal

    async def handle_DATA(self, server, session, envelope):
        if self.after_data == "reject":
            return "554 Looks like spam"
        self.received.append(Received(envelope.mail_from, envelope.rcpt_tos, envelope.content))
        self.got_data.set()
        if self.after_data == "drop":
            server.transport.abort()
        if self.after_data != "accept":
            await asyncio.Event().wait()
        return "250 OK"

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=given.password.decode() == self._password, handled=False)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    def close(self):
        async def stop():
            self._server.close()
            for session in self._sessions:
                if session.transport and not session.transport.is_closing():
                    session.transport.abort()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        self._run(stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def certify(path):
    """A server context for 127.0.0.1. Clients trust it once SSL_CERT_FILE names `path`."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=loopback")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
