import json
import sys
import tomllib

import pytest

from stepglass.config.settings import Profile
from stepglass.ui.settings.page import SettingsPage
from support.chats import configure, until
from support.endpoint import Raw, calls, refuses
from support.shared import REPOSITORY
from support.smtp import SENDER, MailServer
from support.widgets import agree, pick, show  # noqa: F401
from support.window import shown

KEY = "sk-test-0123456789"


@pytest.fixture
async def section(controller, show):
    page = show(SettingsPage(controller))

    def section(name):
        names = [page.tabs.tabText(index) for index in range(page.tabs.count())]
        page.tabs.setCurrentIndex(names.index(name))
        return page.sections[name]

    return section


@pytest.fixture
def saved(home):
    return lambda: tomllib.loads(home.settings.read_text())


@pytest.fixture
def profiles(home, endpoint):
    table = f'url = "{endpoint.url}"\nmodel = "scripted"'
    configure(home, f"[model]\ntemperature = 0.7\n[profiles.a]\n{table}\n[profiles.b]\n{table}")


async def test_only_what_differs_from_the_default_is_written(section, saved):
    general = section("General")
    pick(general.boxes["theme"], "Dark")
    assert saved().keys() == {"theme", "weather", "web"} and saved()["theme"] == "dark"
    pick(general.boxes["theme"], "Follow the system")
    assert "theme" not in saved()


async def test_a_broken_file_is_told_and_left_alone(section, home):
    home.settings.write_text("[limits")
    limits = section("Limits")
    limits.form.editors["max_steps"].setText("5")
    limits.save.click()
    assert home.settings.read_text() == "[limits" and "has a mistake" in limits.status.text()


@pytest.mark.parametrize("typed", ["12000", " 12,000 ", "１２０００"])
async def test_a_number_is_read_as_people_type_it(section, saved, typed):
    limits = section("Limits")
    limits.form.editors["max_tokens"].setText(typed)
    limits.save.click()
    assert saved()["limits"] == {"max_tokens": 12000}


@pytest.mark.parametrize(
    ("key", "typed", "said"),
    [
        ("max_steps", "0", "Step limit must be at least 1."),
        ("max_steps", "1,5", "Step limit must be a whole number"),
        ("max_steps", "9" * 400, "Step limit must be a whole number"),
        ("max_seconds", "inf", "Time limit (seconds) must be a number"),
        ("max_seconds", "0", "Time limit (seconds) must be more than 0."),
    ],
)
async def test_a_wrong_number_is_refused_by_name_and_stays(section, saved, key, typed, said):
    limits = section("Limits")
    limits.form.editors[key].setText(typed)
    limits.save.click()
    assert said in shown(limits) and limits.form.editors[key].text() == typed
    assert "limits" not in saved()


async def test_the_form_has_every_field_of_a_profile(section):
    elsewhere = {"name", "url", "model", "builtin"}
    assert {*section("Models").form.options.editors, *elsewhere} == set(Profile.__struct_fields__)


async def test_a_new_profile_is_tested_saved_and_selected(section, engine, endpoint, saved):
    form = section("Models").form
    pick(form.connection.provider, "Cloud")
    form.connection.key.line.setText(KEY)
    form.connection.model.setEditText("gpt-4.1")
    form.options.editors["temperature"].setText("1")
    endpoint.play(calls("look_up_order", number=417))
    form.test.click()
    await until(lambda: "✓ Tool call" in shown(form))
    form.save.click()
    table = {"url": endpoint.url, "model": "gpt-4.1", "context_tokens": 128_000, "temperature": 1}
    assert saved()["profiles"] == {"gpt-4.1": table}
    assert await engine.key_for(engine.profile()) == KEY
    await until(form.connection.key.remove.isVisible)
    assert form.connection.key.line.text() == "" and "Saved." in shown(form)


async def test_a_saved_key_is_not_sent_to_an_edited_address(profiles, section, engine, endpoint):
    engine.keys.hold(f"model:{endpoint.url}", KEY)
    form = section("Models").form
    form.connection.address.setText(f"{endpoint.url}/other")
    form.test.click()
    await until(lambda: "Tool call" in shown(form))
    assert KEY not in str(endpoint.headers[-1])


async def test_an_edit_leaves_what_the_profile_inherits(profiles, section, saved):
    form = section("Models").form
    form.options.editors["instructions"].setPlainText("Be brief.")
    assert "Not saved" in form.unsaved.text()
    form.save.click()
    assert form.unsaved.text() == ""
    assert saved()["profiles"]["a"].keys() == {"url", "model", "instructions"}


async def test_a_new_profile_does_not_inherit_the_default_model(section, engine, home, endpoint):
    configure(home, '[model]\nbuiltin = "smollm2-1.7b"')
    models = section("Models")
    models.new.click()
    pick(models.form.connection.provider, "Cloud")
    models.form.connection.model.setEditText("m")
    models.form.save.click()
    assert (engine.profile("m").url, engine.profile("m").builtin) == (endpoint.url, "")


async def test_a_proxy_password_is_not_written(profiles, section, home):
    form = section("Models").form
    form.options.editors["proxy"].setText("me:secret@127.0.0.1:9")
    form.save.click()
    assert "HTTPS_PROXY" in shown(form) and "secret" not in home.settings.read_text()


async def test_what_was_learned_is_shown_and_can_be_forgotten(profiles, section, engine, endpoint):
    endpoint.play(refuses(400, "Unsupported parameter: 'temperature'", param="temperature"))
    form = section("Models").form
    form.test.click()
    await until(form.forget.isVisible)
    assert "temperature" in form.learned.text()
    form.forget.click()
    assert engine.endpoints.learned(engine.profile()) == [] and not form.forget.isVisible()


async def test_a_key_goes_with_the_last_profile_that_uses_it(profiles, section, engine, endpoint):
    engine.keys.hold(f"model:{endpoint.url}", KEY)
    models = section("Models")
    pick(models.profiles, "b")
    models.use.click()
    assert engine.profile().name == "b"
    models.delete.click()
    agree(models, "Delete")
    assert engine.profile().name == "a" and await engine.key_for(engine.profile()) == KEY
    models.delete.click()
    agree(models, "Delete")
    await until(lambda: not engine.keys.secrets())
    assert engine.profile() is None


async def test_the_environments_profile_is_read_only(section, home, endpoint):
    (home.root / ".env").write_text(f"LLM_API_URL={endpoint.url}\nLLM_MODEL_NAME=scripted", "utf-8")
    models = section("Models")
    assert "LLM_API_URL" in shown(models) and models.form.test.isEnabled()
    assert not models.form.save.isEnabled() and not models.delete.isEnabled()


async def test_a_mail_account_is_tested_and_saved(section, engine, home):
    mail = section("Mail")
    pick(mail.provider, "QQ Mail")
    assert "authorisation code" in shown(mail) and mail.form.read().host == "smtp.qq.com"
    with MailServer() as server:
        for key in ("host", "port", "security", "sender"):
            mail.form.fill(key, getattr(server.account, key))
        mail.test.click()
        await until(lambda: "No mail was sent" in shown(mail))
    mail.password.line.setText("app-password")
    mail.save.click()
    assert engine.settings.email == server.account
    assert await engine.keys.get(f"smtp:127.0.0.1:{SENDER}") == "app-password"
    assert "app-password" not in home.settings.read_text()


async def test_folders_are_granted_once_and_never_our_own(section, engine, home, tmp_path):
    files = section("Files")
    for folder in (tmp_path, tmp_path, home.notes):
        files.grant(str(folder))
    assert engine.settings.files.folders == (str(tmp_path),) and "own data" in shown(files)
    files.remove.click()
    assert engine.settings.files.folders == ()


async def test_the_search_key_is_kept_for_its_address(section, engine):
    web = section("Web")
    web.enabled.setChecked(True)
    web.address.setText(" 127.0.0.1:9/v1/web-search ")
    web.key.line.setText(f"{KEY} ")
    web.save.click()
    assert engine.settings.web.enabled
    assert await engine.keys.get("search:http://127.0.0.1:9/v1/web-search") == KEY


async def test_an_embedding_model_is_saved_only_if_it_answers(profiles, section, engine, endpoint):
    memory = section("Memory")
    memory.model.setText("embedder")
    endpoint.play(refuses(404, "No such model"))
    memory.save.click()
    await until(lambda: "No such model" in shown(memory))
    assert engine.settings.memory.embedding == ""
    endpoint.otherwise = Raw('{"data": [{"embedding": [1, 0]}]}', content_type="application/json")
    memory.save.click()
    await until(lambda: engine.settings.memory.embedding == "embedder")
    assert engine.settings.memory.embedding_profile == "a"
    memory.rebuild.click()
    await until(lambda: "The index is rebuilt." in shown(memory))


async def test_pasted_servers_start_or_show_their_log_and_can_be_removed(section, home):
    mcp = section("MCP")
    mcp.pasted.setPlainText("{not json")
    mcp.add.click()
    await until(lambda: "✕" in mcp.status.text())
    assert mcp.pasted.toPlainText() == "{not json"
    good = {"command": sys.executable, "args": ["-P", f"{REPOSITORY}/tests/support/mcp_server.py"]}
    bad = {"command": sys.executable, "args": ["-c", "raise SystemExit('last words')"]}
    mcp.pasted.setPlainText(json.dumps({"mcpServers": {"good": good, "bad": bad}}))
    mcp.add.click()
    await until(lambda: "✓ running" in shown(mcp) and "✕ failed" in shown(mcp), 90)
    mcp.cards["bad"].show_log.click()
    assert "last words" in mcp.cards["bad"].log.toPlainText()
    mcp.cards["bad"].remove.click()
    agree(mcp, "Remove")
    await until(lambda: list(mcp.cards) == ["good"])
    assert list(json.loads(home.mcp.read_text())["mcpServers"]) == ["good"]
