"""The account that send_email uses."""

from ...base.errors import StepglassError
from ...base.language import tr
from ...config import Email
from ...tools.builtin.mail import smtp
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from .fields import Changes, Field, FormRows, TableForm, choice
from .secret import SecretField
from .section import Section
from .status import Status


class MailSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._presets = {preset.host: preset for preset in smtp.mail_presets()}
        labels = {host: preset.label for host, preset in self._presets.items()}
        self.provider = choice({"": tr("Another server"), **labels})
        self.provider.activated.connect(self._picked)
        self.advice = Status()
        securities = {"tls": "TLS", "starttls": "STARTTLS", "none": tr("None (no password)")}
        fields = [
            Field("sender", tr("Your address")),
            Field("host", tr("SMTP server")),
            Field("security", tr("Security"), choices=securities),
            Field("port", tr("Port"), tr("Empty means the usual one.")),
            Field("timeout_seconds", tr("Time-out (seconds)")),
            Field("username", tr("User name"), tr("Empty means your address.")),
        ]
        self.form = TableForm(fields, Email())
        self.password = SecretField(controller, tr("Password"))
        self.form.rows.add(tr("Password"), self.password)
        top = FormRows()
        top.add(tr("Provider"), self.provider)
        self.test = button(tr("Test"), self._test)
        self.save = button(tr("Save"), self._save, "primary")
        about = tr("With no server here, an approved email is saved as a draft for you to send.")
        self.lay_out(
            label(about, "muted", wrap=True),
            top,
            self.advice,
            self.form,
            row(None, self.test, self.save),
            self.status,
        )

    def refresh(self) -> None:
        account = self.engine.settings.email
        self.form.follow(account)
        if account.host:
            self.provider.setCurrentIndex(max(self.provider.findData(account.host), 0))
            self._advise()
        self.password.look_up(smtp.password_name(account) if account.host else "")

    def _advise(self) -> None:
        preset = self._presets.get(self.provider.currentData())
        self.advice.show_text(preset.advice if preset else "", "")

    def _picked(self) -> None:
        self._advise()
        self.password.line.clear()  # one provider's password must not go to another
        if preset := self._presets.get(self.provider.currentData()):
            for key in ("host", "port", "security"):
                self.form.fill(key, getattr(preset, key))

    def _changes(self) -> Changes:
        account = self.form.read()
        if account.host or self.password.line.text():
            smtp.sender(account)
        return self.form.changes("email")

    def _save(self) -> None:
        if self.write(self._changes):
            name = smtp.password_name(self.engine.settings.email)
            self.password.save(name, self.password.line.text().strip())

    def _test(self) -> None:
        try:
            work = self._check(self.form.read(), self.password.line.text().strip())
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self.status.show_text(tr("Testing…"))
            self.controller.spawn(work, self.status.show_success, self.status.show_error)

    async def _check(self, account: Email, typed: str) -> str:
        password = typed or await self.engine.keys.get(smtp.password_name(account))
        return await smtp.check_account(account, password)
