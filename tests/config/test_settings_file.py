import pytest

from stepglass.base.errors import StepglassError
from stepglass.config.settings_file import (
    ENVIRONMENT,
    change_settings,
    load_settings,
    read_variables,
)

CLEAN = """\
language = "zh"  # 我的设置

[email]
port = 465

[files]
folders = ["~/文档，“旧”", "~/b"]
"""


def loaded(home, text, encoding="utf-8"):
    home.settings.write_bytes(text.encode(encoding))
    return load_settings(home, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_both_files_load_as_notepad_saves_them(home, encoding):
    settings = loaded(home, CLEAN.replace("\n", "\r\n"), encoding)
    assert (settings.language, settings.files.folders) == ("zh", ("~/文档，“旧”", "~/b"))
    (home.root / ".env").write_bytes("LLM_MODEL_NAME=模型\r\n".encode(encoding))
    assert read_variables(home) == {"LLM_MODEL_NAME": "模型"}


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        (CLEAN, f"```toml\n{CLEAN}```\n"),
        (" = ", "\u00a0＝\u3000"),
        ('"zh"', "“zh”"),
        ('"zh"', '"ｚｈ."'),
        ('"zh"', '"zh_CN"'),
        ("465", "４６５"),
        ("465", '"465"'),
        ('", "', '"，"'),
        ("[email]", "\u200b[Email]"),
    ],
    ids=range(9),
)
def test_typed_and_pasted_forms_give_the_same_settings(home, clean, typed):
    assert loaded(home, CLEAN.replace(clean, typed)) == loaded(home, CLEAN)


@pytest.mark.parametrize(
    ("written", "folder"),
    [
        (r'"C:\Users\me"', r"C:\Users\me"),
        (r'"C:\temp\new"', r"C:\temp\new"),
        (r'"D:\work\"', "D:\\work\\"),
        (r'"C:\\temp\\new"', r"C:\temp\new"),
        (r"'C:\temp'", r"C:\temp"),
    ],
)
def test_a_windows_path_means_what_it_says(home, written, folder):
    assert loaded(home, f"[files]\nfolders = [{written}]").files.folders == (folder,)
    change_settings(home, {("theme",): "dark"})
    assert load_settings(home, {}).files.folders == (folder,)


@pytest.mark.parametrize(
    "line", ["set LLM_API_KEY=k", '$env:LLM_API_KEY = "k"', "llm_api_key：“k”", "LLM_API_KEY＝k"]
)
def test_a_variable_is_found_as_any_shell_or_keyboard_sets_it(home, line):
    (home.root / ".env").write_bytes(line.encode())
    assert read_variables(home) == {"LLM_API_KEY": "k"}


def test_the_environment_wins_over_the_file_and_takes_the_model_defaults(home, monkeypatch):
    loaded(home, "[model]\ntemperature = 1")
    (home.root / ".env").write_text("LLM_API_URL=localhost:9/v1/chat/completions\nLLM_MODEL_NAME=a")
    monkeypatch.setenv("LLM_MODEL_NAME", "b")
    profile = load_settings(home, read_variables(home)).profiles[ENVIRONMENT]
    assert (profile.url, profile.model, profile.temperature) == ("http://localhost:9/v1", "b", 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n[email", "end of document"),
        ("[email]\nprot = 1", "prot"),
        pytest.param("[email]\nport = " + "9" * 5000, "digits", id="giant"),
        ("[limits]\nmax_steps = 0", "limits.max_steps"),
        ('[profiles.a]\nurl = "not an address"', "not a web address"),
    ],
)
def test_a_mistake_is_named(home, text, cause):
    with pytest.raises(StepglassError, match=f"settings.toml has a mistake.*{cause}"):
        loaded(home, text)


def test_a_change_keeps_what_the_person_wrote(home):
    loaded(home, CLEAN.replace("[email]", "[Email]"))
    change_settings(home, {("email", "host"): "mail.example.com"})
    assert "# 我的设置" in home.settings.read_text(encoding="utf-8")
    account = load_settings(home, {}).email
    assert (account.host, account.port) == ("mail.example.com", 465)


@pytest.mark.parametrize("ending", ["", "\n", '\n[weather]\nforecast_url = "http://127.0.0.1:9"\n'])
def test_a_profile_is_added_beside_dotted_keys_and_their_comments(home, ending):
    lines = ['profiles.a.model = "m"  # mine', "# cheap", 'profiles.b.model = "n"']
    home.settings.write_text("\n".join([*lines, "email.port = 465"]) + ending)
    added = {("profiles", "c.1", "model"): "o", ("profiles", "c.1", "protocol"): "json"}
    change_settings(home, {**added, ("email", "host"): "h", ("profiles", "d", "url"): None})
    settings = load_settings(home, {})
    assert [each.model for each in settings.profiles.values()] == ["m", "n", "o"]
    assert settings.profiles["c.1"].protocol == "json"
    assert (settings.email.port, settings.email.host) == (465, "h")
    assert home.settings.read_text().splitlines()[:3] == lines


def test_a_change_that_would_not_load_is_not_saved(home):
    before = home.settings.read_bytes()
    with pytest.raises(StepglassError, match="port"):
        change_settings(home, {("email", "port"): 0})
    assert home.settings.read_bytes() == before
