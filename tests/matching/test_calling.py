"""One call of the language model, at an endpoint or through a real agent, against scripted models."""

import json
import os
import signal
import subprocess
import sys
from base64 import urlsafe_b64encode
from importlib.metadata import version
from pathlib import Path
from threading import Event

import pytest
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home.settings import Settings
from dreamfold.memory.matching.llm import ask
from dreamfold.memory.matching.llm.prompt import Prompt, Reply
from matching import scripted_agent
from matching.endpoint import completion, serving
from runtimes import test_real_agents as real
from runtimes.user import eventually, snapshot, write
from support import program

SCHEMA = {
    "type": "object",
    "properties": {
        "sheet": {"type": "string"},
        "notes": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}
PROMPT = Prompt("Sort the notes.", '{"notes": ["The zebracrate is full."]}', SCHEMA)
ANSWER = '{"notes": {"1": "The zebracrate is full."}}'


@pytest.fixture
def endpoint():
    with serving(ANSWER) as server:
        yield server


def failure(judge, **settings):
    with pytest.raises(DreamfoldError) as caught:
        ask(PROMPT, Settings(judge=judge, **settings))
    return caught.value.message


def test_an_endpoint_gets_the_prompt_the_model_the_key_and_our_name(endpoint, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "opensesame")
    endpoint.reply = completion(ANSWER, prompt_tokens=30, completion_tokens=12)
    settings = Settings(judge=endpoint.url, judge_model="small", judge_key_variable="JUDGE_KEY")
    assert ask(PROMPT, settings) == Reply(ANSWER, 42)
    ((path, headers, body),) = endpoint.requests
    assert (path, body["model"]) == ("/v1/chat/completions", "small")
    assert headers["Authorization"] == "Bearer opensesame"
    assert headers["User-Agent"] == f"dreamfold/{version('dreamfold')}"
    assert [message["content"] for message in body["messages"]] == [PROMPT.instructions, PROMPT.text]
    assert body["response_format"]["json_schema"] == {"name": "answer", "strict": False, "schema": SCHEMA}


def test_a_server_that_knows_no_schemas_is_asked_without_one(endpoint):
    endpoint.reply = lambda request: 400 if "response_format" in request else ANSWER
    assert ask(PROMPT, Settings(judge=endpoint.url)) == Reply(ANSWER, 0)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(ANSWER[:9], "length"), "cut off at the model's token limit"),
        (b"<html>", "cannot be read"),
        ({"choices": []}, "cannot be read"),
        (500, "HTTP Error 500: no such model"),
        (None, "failed"),
    ],
)
def test_a_bad_response_is_named_and_not_retried(endpoint, reply, cause):
    endpoint.reply = reply
    assert cause in failure(endpoint.url)
    assert len(endpoint.requests) == 1


def test_a_busy_endpoint_is_asked_again_but_not_for_ever(endpoint, monkeypatch):
    replies = [ANSWER, 429, 503]
    endpoint.reply = lambda request: replies.pop()
    assert ask(PROMPT, Settings(judge=endpoint.url)).text == ANSWER
    endpoint.reply, endpoint.requests = 429, []
    monkeypatch.setenv("JUDGE_KEY", "opensesame")
    message = failure(endpoint.url, judge_key_variable="JUDGE_KEY")
    assert "429: no such model" in message
    assert "opensesame" not in message
    assert len(endpoint.requests) == 3


def test_a_silent_endpoint_is_given_up(endpoint):
    released = Event()
    endpoint.reply = lambda request: released.wait(30) and None
    message = failure(endpoint.url, judge_timeout=1)
    released.set()
    assert message == "did not answer in 1 s"


def test_a_judge_that_is_set_up_wrongly_is_named(endpoint, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert failure("oracle") == '"oracle" is not one of claude, codex, gemini, copilot or a URL'
    assert "not on the PATH" in failure("claude")
    assert "UNSET_KEY, which is not set" in failure(endpoint.url, judge_key_variable="UNSET_KEY")
    write(".codex/config.toml", "model =")
    assert "cannot read Codex's config.toml" in failure("codex")
    write(".gemini/settings.json", "{")
    assert "cannot read Gemini CLI's settings.json" in failure("gemini")


@pytest.fixture
def fake_agent(monkeypatch):
    def install(name, script):
        agent = write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        agent.chmod(0o755)
        monkeypatch.setenv("PATH", f"{agent.parent}{os.pathsep}{os.environ['PATH']}")

    return install


def test_a_hanging_agent_is_ended_with_its_children(fake_agent):
    fake_agent("codex", 'sleep 60 &\necho "$DREAMFOLD_JUDGING $!" >~/seen\nwait')
    assert failure("codex", judge_timeout=2) == "did not answer in 2 s"
    judging, child = Path("seen").read_text().split()
    state = [program("ps"), "-o", "stat=", "-p", child]
    assert judging == "1"
    eventually(lambda: subprocess.run(state, capture_output=True).stdout.strip()[:1] in (b"", b"Z"))


@pytest.mark.parametrize("agent", real.ALL_AGENTS)
def test_the_prompt_is_not_among_an_agents_arguments(fake_agent, agent):
    fake_agent(agent, """echo "$@" >>~/arguments; cat >>~/input; echo '{"models": []}'; [ "$1" = debug ]""")
    assert failure(agent).startswith("failed")
    assert Path("input").read_text().endswith(PROMPT.text)
    assert not any(text in Path("arguments").read_text() for text in (PROMPT.instructions, "zebracrate"))


@pytest.mark.parametrize(("store", "same_home"), [("keyring", True), ("auto", True), ("file", False)])
def test_codex_keeps_its_home_folder_for_a_keychain_login(fake_agent, store, same_home):
    write(".codex/AGENTS.md", "Be brief.")
    write(".codex/config.toml", f'cli_auth_credentials_store = "{store}"')
    fake_agent("codex", 'echo "home: ${CODEX_HOME:-default}"; exit 1')
    assert ("home: default" in failure("codex")) is same_home


ASK = """
import json, os, pathlib, signal
from dreamfold.memory.errors import DreamfoldError
from dreamfold.memory.home.settings import Settings
from dreamfold.memory.matching.llm import Prompt, ask
def time_out(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, time_out)
pathlib.Path("pid").write_text(str(os.getpid()))
prompt, settings = json.loads(pathlib.Path("call.json").read_text())
try:
    print(json.dumps(ask(Prompt(*prompt), Settings(**settings))))
except DreamfoldError as error:
    print(json.dumps(error.message))
"""
PERSONAL = "personalword"
SKILL = f"---\nname: deploy\ndescription: {PERSONAL}\n---\n{PERSONAL}\n"
PERSONAL_FILES = (
    "diary.txt",
    f"notes/{PERSONAL}.txt",
    *(f"{folder}/{name}.md" for folder in (".", "notes") for name in ("AGENTS", "CLAUDE", "GEMINI")),
    ".claude/CLAUDE.md",
    ".codex/AGENTS.md",
    ".codex/AGENTS.override.md",
    ".codex/memories/memory_summary.md",
    ".gemini/GEMINI.md",
    ".copilot/copilot-instructions.md",
)


@pytest.fixture
def desk(machine, tmp_path):
    """A user with personal instructions, skills and settings, whose TMPDIR is in their home folder."""
    home = Path.home()
    notify = json.dumps(["sh", "-c", 'echo "$0" >~/notified'])
    codex = f'developer_instructions = "{PERSONAL}"\nnotify = {notify}\n{real.CODEX_CONFIG}'
    desk = real.Desk(machine, tmp_path, f"{codex}\n[features]\nmemories = true\ncode_mode = true\n")
    for name in PERSONAL_FILES:
        write(name, PERSONAL)
    for folder in (".agents", ".claude", ".codex", ".gemini"):
        write(f"{folder}/skills/deploy/SKILL.md", SKILL)
    gemini = {
        "$schema": "https://example.com/settings.json",
        "model": {"name": "gemini-2.5-flash"},
        "context": {"includeDirectories": [str(home / "notes")], "loadMemoryFromIncludeDirectories": True},
        "telemetry": {"enabled": True, "target": "local", "outfile": str(home / "telemetry.log")},
    }
    for name, more in ((".gemini/settings.json", gemini), (".claude/settings.json", {"verbose": True})):
        write(name, json.dumps(json.loads((home / name).read_text()) | more))
    write(".gemini/settings.json", "// Mine\n/* too */" + (home / ".gemini/settings.json").read_text())
    write(".gemini/.env", f"GEMINI_API_KEY={desk.variables.pop('GEMINI_API_KEY')}\n")
    real.git(home, "init", "--quiet")
    (home / "tmp").mkdir()
    desk.variables |= {"TMPDIR": str(home / "tmp"), "GEMINI_CLI_IDE_WORKSPACE_PATH": str(home / "notes")}
    return desk


def call(desk, agent, reply, prompt=PROMPT, **settings):
    """The reply or the failure's message, and the requests. No call may leave the prompt behind."""
    (desk.folder / "call.json").write_text(json.dumps([prompt, {"judge": agent, **settings}]))
    run = scripted_agent.run(desk, reply, sys.executable, "-c", ASK)
    assert run.code == 0, run.err
    assert [name for name, data in snapshot().items() if data and b"zebracrate" in data] == []
    assert not any(PERSONAL in request or "dreamfold-brief" in request for request in run.requests)
    return json.loads(run.out), [json.loads(request) for request in run.requests]


def tools_in(part):
    """The names of the tools that a request offers, at any depth: Codex lists some among the messages."""
    if isinstance(part, list):
        return set().union(*map(tools_in, part))
    if not isinstance(part, dict):
        return set()
    listed = [*part.get("tools", ()), *part.get("functionDeclarations", ())]
    return ({tool.get("name") or tool.get("type") for tool in listed} - {None}) | tools_in([*part.values()])


@pytest.mark.parametrize("agent", real.ALL_AGENTS)
def test_an_agent_carries_a_long_prompt_and_reply_with_no_tools_and_nothing_personal(desk, agent):
    notes = [f"Ask @{Path.home()}/diary.txt about $deploy now.", *(f"zebracrate {n} é" for n in range(8000))]
    prompt = PROMPT._replace(text=json.dumps(notes, ensure_ascii=False))
    answer = {"notes": {str(number): f"zebracrate\u2028é {number}" for number in range(1200)}}
    (text, tokens), (request,) = call(desk, agent, json.dumps(answer, ensure_ascii=False), prompt)
    assert (json.loads(text), tokens) == (answer, 2)
    texts = scripted_agent.texts_in(request)
    sent = [text[text.index("[") : text.rindex("]") + 1] for text in texts if "zebracrate" in text]
    assert list(map(json.loads, sent)) == [notes]
    assert sum(PROMPT.instructions in text for text in texts) == 1
    assert sum(map(len, texts)) - len(prompt.text) < (12_000 if agent == "copilot" else 4000)
    # Claude Code returns its answer through the first, and the second has no function.
    assert tools_in(request) <= (
        {"StructuredOutput", "DeferredToolPlaceholder"} if agent == "claude" else set()
    )


@pytest.mark.parametrize("agent", real.ALL_AGENTS)
def test_a_model_that_calls_tools_anyway_cannot_run_read_or_write(desk, agent):
    home = Path.home()
    steps = [{"shell": f"touch {home}/ran"}, {"read": f"{home}/diary.txt"}, {"write": f"{home}/written"}]
    replies = iter([*steps, ANSWER])
    (text, _), requests = call(desk, agent, lambda request: next(replies))
    assert (text, len(requests)) == (ANSWER, 4)
    assert not {"ran", "written"} & set(snapshot())


@pytest.mark.parametrize("agent", real.AGENTS)
def test_an_agent_that_times_out_leaves_nothing_behind(desk, agent):
    def time_out(request):
        """Ends the wait once the prompt has been sent, however long the agent took to start."""
        os.kill(int((desk.folder / "pid").read_text()), signal.SIGALRM)

    message, _ = call(desk, agent, time_out, judge_timeout=300)
    assert message == "did not answer in 300 s"
    assert not list((Path.home() / "tmp").iterdir())


@pytest.mark.parametrize("agent", real.AGENTS)
def test_an_agent_passes_on_why_its_provider_refused(desk, agent):
    message, _ = call(desk, agent, 400)
    assert message.startswith("failed: ")
    assert scripted_agent.REFUSAL in message


@pytest.mark.parametrize(("setting", "model"), [("", "gpt-6.3-astra"), ("gpt-5.5",) * 2, ("unlisted",) * 2])
def test_codex_in_its_own_home_folder_uses_the_chosen_model_without_tools(desk, setting, model):
    for path in Path.home().glob(".codex/AGENTS*.md"):
        path.unlink()
    (text, _), (request,) = call(desk, "codex", ANSWER, judge_model=setting)
    assert (text, request["model"], tools_in(request)) == (ANSWER, model, set())


def test_a_login_that_codex_refreshes_during_the_call_is_saved_for_the_user(desk):
    claims = urlsafe_b64encode(json.dumps({"email": "me@example.com", "exp": 1}).encode()).decode()
    expired = f"e30.{claims.rstrip('=')}.c2ln"
    tokens = {"id_token": expired, "access_token": expired, "refresh_token": "old", "account_id": "me"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}
    stored = write(".codex/auth.json", json.dumps(login))
    config = stored.with_name("config.toml").read_text()
    config = config.replace('name = "mock"', 'name = "mock"\nrequires_openai_auth = true')
    write(".codex/config.toml", config)
    (text, _), _ = call(desk, "codex", ANSWER)
    assert text == ANSWER
    assert json.loads(stored.read_text())["tokens"] == tokens | scripted_agent.REFRESHED
