from support.chats import configure, write_agent


def systems(endpoint):
    return [request["messages"][0]["content"] for request in endpoint.requests]


def test_ask_and_fork_take_an_agent_and_the_chat_keeps_it(stepglass, endpoint, home):
    write_agent(home, "a", 'instructions = "One"')
    write_agent(home, "b", 'instructions = "Two"')
    chat = stepglass("ask", "Hi", "--agent", "a", "--json").json["chat"]
    steps = stepglass("ask", "Again", "--chat", chat, "--json").json["steps"]
    assert steps[1]["agent"] == {"name": "a", "instructions": "One"}
    stepglass("resume", stepglass("fork", chat, 2, "--agent", "b", "--json").json["chat"])
    assert systems(endpoint) == ["One", "One", "Two"]
    steps = stepglass("ask", "Bye", "--chat", chat, "--agent", "", "--json").json["steps"]
    assert "agent" not in steps[2]


def test_an_unknown_agent_is_wrong_usage(stepglass, endpoint):
    ran = stepglass("ask", "Hi", "--agent", "nope")
    assert (ran.code, endpoint.requests) == (2, []) and "proofreader" in ran.err


def test_a_check_runs_with_its_agent_and_instructions(stepglass, endpoint, home, tmp_path):
    configure(home, f'[profiles.big]\nurl = "{endpoint.url}"\nmodel = "large"')
    write_agent(home, "a", 'instructions = "One"\nprofile = "big"')
    write_agent(home, "b", 'instructions = "Two"')
    file = tmp_path / "checks.toml"
    file.write_text('[[case]]\nask = "Hi"\nagent = "a"\ninstructions = "In French."')
    assert stepglass("check", file, "--json").json["cases"][0]["profile"] == "big"
    assert stepglass("check", file, "--agent", "b").code == 0
    assert [each[:3] + each[-7:] for each in systems(endpoint)] == ["OneFrench.", "TwoFrench."]
    assert [each["model"] for each in endpoint.requests] == ["large", "scripted"]


def test_a_backup_carries_agents(stepglass, endpoint, home, tmp_path, monkeypatch):
    write_agent(home, "a", 'instructions = "One"')
    stepglass("backup", tmp_path / "home.zip")
    monkeypatch.setenv("STEPGLASS_HOME", str(tmp_path / "other"))
    stepglass("restore", tmp_path / "home.zip")
    stepglass("ask", "Hi", "--agent", "a")
    assert systems(endpoint) == ["One"]
