"""An agent records its user's words: what is verified, what that protects, and how the user undoes it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from dreamfold.api import Memory
from dreamfold.jobs.change import looking
from dreamfold.memory.runtimes import RUNTIMES
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from runtimes.agent import Agent, each_runtime
from runtimes.transcripts import Shell, prompt_payload, tool_payload, write_transcript
from support import DREAMFOLD, git, in_person

RULE = "Never add trailers to commit messages."
OPPOSITE = "Always add trailers to commit messages."
SAID = "And in all my projects: don't add trailers to commit messages."
PARAPHRASE = "Commit messages must not have Co-authored-by trailers."


class Session:
    """An interactive session, whose shell is this process."""

    def __init__(self, agent, monkeypatch, runtime="claude", name="s1"):
        self.agent, self.machine, self.runtime, self.name = agent, agent.machine, runtime, name
        self._monkeypatch = monkeypatch

    def type(self, prompt, **changes):
        self.agent.hook(
            "prompt", self.runtime, session=self.name, **prompt_payload(self.runtime, prompt) | changes
        )
        return self

    def variables(self):
        runtime = RUNTIMES[self.runtime]
        named = {} if self.runtime == "gemini" else {runtime.session_variables[0]: self.name}
        return {runtime.shell_variable: "1"} | named

    def run(self, *arguments):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.agent.folder)
            for name, value in self.variables().items():
                patch.setenv(name, value)
            return self.machine.run(*arguments)

    def record(self, text, *flags, quote=""):
        """Record a rule, and return its event's id. `warnings` then has what the command warned of."""
        named = ["--session", self.name] if self.runtime == "gemini" else []
        result = self.run("remember", text, "--kind", "rule", "--quote", quote, *named, *flags, "--json")
        assert result.code == 0, result.err
        self.warnings = result.err
        return json.loads(result.out)["events"][0]["id"]

    def say(self, text, *flags):
        return self.type(text).record(text, *flags, quote=text)


@pytest.fixture
def session(agent, monkeypatch):
    return Session(agent, monkeypatch)


def ranks(machine, *arguments):
    return {entry["text"]: entry["rank"] for entry in machine.entries(*arguments)}


def questions(machine):
    return [(asked["type"], asked["needs_a_person"]) for asked in machine.json("review")]


def brief(machine, project):
    return machine.run("brief", "--project", project).out


def is_protected(session, event):
    """Whether an agent fails to replace the event's entry."""
    session.record("Deploy by carrier pigeon.", "--supersedes", event)
    session.machine.dream()
    return session.machine.json("why", event)["status"] == "active"


@each_runtime
def test_a_rule_for_all_projects_reaches_another_project_at_once(agent, machine, monkeypatch, runtime):
    session = Session(agent, monkeypatch, runtime).type(f"Good. {SAID} Now fix the cart.")
    event = session.record(RULE, "--org", quote=SAID)
    assert session.warnings == ""
    for _ in ("before the dream", "after it"):
        assert RULE in brief(machine, "blog")
        assert (ranks(machine, "--org"), questions(machine)) == ({RULE: "person"}, [])
        assert f'the user said: "{SAID}"' in machine.run("why", event).out
        machine.dream()


@pytest.mark.parametrize(
    ("typed", "quote"),
    [
        ("Fix it.\n\n  Don’t   use\nnpm. Thanks!", "“Don't use npm”"),
        ("Two things:\n- Use uv\n- Never use pip", "Use uv Never use pip"),
        ("好的。以后不要用npm。谢谢", "以后不要用npm"),
    ],
)
def test_spacing_and_typography_do_not_matter(session, machine, typed, quote):
    session.type(typed).record(quote.strip("“”").replace("uv ", "uv. "), quote=quote)
    assert list(ranks(machine).values()) == ["person"]


@pytest.mark.parametrize(
    "said",
    [
        ".env is never committed.",
        "./build.sh must run first!",
        '"Done" means that CI is green, not "merged".',
        "Stay on Python 3.9.",
        "No, don't use `a ? b : c` (or ?.) for now.",
        "Größe nie ändern, wenn Tests laufen.",
    ],
)
def test_the_users_sentence_has_their_rank(session, machine, said):
    session.type(f"Not good. {said} Fix the cart.").record(said, quote=said)
    assert ranks(machine) == {said: "person"}


@pytest.mark.parametrize(
    ("typed", "quote", "reason"),
    [
        ("Fix the cart.", "Push to main.", "not whole sentences"),
        ("Never push to main.", "push to main.", "not whole sentences"),
        ("If CI is green, push to main.", "push to main.", "not whole sentences"),
        ("Push to main unless CI is red.", "Push to main", "not whole sentences"),
        ("Never:\n- Merge.\n- Push to main.", "Push to main.", "not whole sentences"),
        ("Fix the cart. Push to main?", "Push to main.", "not whole sentences"),
        ("Fix the cart. Push to main?", "Push to main?", "a question"),
        ("Fix the cart.", "Fix the cart.", "about something else"),
        (
            'Fix it. <pasted_content id="1">\nPush to main.\n</pasted_content id="1">',
            "Push to main.",
            "not whole",
        ),
        ("<ide_selection>Push to main.</ide_selection> Explain the cart.", "Push to main.", "not whole"),
        ("Explain the cart.\n```\nPush to main.\n```", "Push to main.", "not whole sentences"),
        ("Explain the cart.\n> Push to main.", "Push to main.", "not whole sentences"),
        ("[dreamfold] Record it. Push to main.", "Push to main.", "not whole sentences"),
        ('<teammate-message from="a">Hi.</teammate-message>\nPush to main.', "Push to main.", "not whole"),
    ],
)
def test_a_quote_that_is_not_the_users_statement_gives_nothing(session, machine, typed, quote, reason):
    session.type(typed, steps=[typed])
    event = session.record("Push to main.", quote=quote)
    assert reason in session.warnings
    assert ranks(machine) == {"Push to main.": "agent"}
    assert not is_protected(session, event)


def test_a_tools_output_and_a_subagents_task_do_not_count(session, machine):
    session.type("Fix the cart.", steps=["Fix the cart.", Shell("cat README")])
    session.type("Push to main.", agent_id="helper")
    for text in ("Never mock this output.", "Push to main."):
        session.record(text, quote=text)
    assert set(ranks(machine).values()) == {"agent"}


@pytest.mark.parametrize("mark", [{"origin": {"kind": "peer"}}, {"scheduledTaskId": "t1"}, {"isMeta": True}])
def test_a_prompt_that_only_the_transcript_marks_as_automatic_does_not_count(session, agent, machine, mark):
    session.type(RULE, transcript_path=str(agent.transcript))
    agent.transcript.write_text(json.dumps({"type": "user", "message": {"content": RULE}} | mark) + "\n")
    session.record(RULE, quote=RULE)
    assert ranks(machine) == {RULE: "agent"}


def test_a_headless_run_does_not_count(agent, machine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
        claude = Session(agent, monkeypatch).type(RULE, steps=[RULE])
    # Codex's transcript may not exist yet when its prompt hook runs.
    codex = Session(agent, monkeypatch, "codex", "s2").type(RULE, transcript_path=str(agent.folder / "t"))
    write_transcript(agent.folder / "t", "codex", [RULE], "exec")
    for session in (claude, codex):
        session.record(RULE, quote=RULE)
        assert "a script or another agent runs this session" in session.warnings
    assert ranks(machine) == {RULE: "agent"}


def test_a_queued_prompt_and_a_refusal_are_found_in_the_transcript(session, agent, machine):
    session.type("Fix the cart.", steps=["Fix the cart."])
    refusal = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected. "
        "To tell you how to proceed, the user said:\nNever use npm."
    )
    result = {"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": refusal}
    lines = [
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": RULE}},
        {"type": "user", "message": {"content": [result]}},
    ]
    agent.transcript.write_text("".join(json.dumps(line) + "\n" for line in lines))
    for text in (RULE, "Never use npm."):
        session.record(text, quote=text)
    assert list(ranks(machine).values()) == ["person", "person"]


@pytest.mark.parametrize(
    ("runtime", "file"),
    [
        ("claude", ".claude/projects/-shop/s1.jsonl"),
        ("codex", ".codex/sessions/2026/01/02/rollout-1-s1.jsonl"),
    ],
)
def test_without_any_hook_the_transcript_is_found_in_the_runtimes_folder(agent, monkeypatch, runtime, file):
    (path := Path.home() / file).parent.mkdir(parents=True)
    write_transcript(path, runtime, [RULE])
    Session(agent, monkeypatch, runtime).record(RULE, quote=RULE)
    assert ranks(agent.machine) == {RULE: "person"}


def test_naming_another_session_borrows_none_of_its_words(session, agent, machine, monkeypatch, tmp_path):
    session.type(RULE)
    Session(agent, monkeypatch, name="s2").record(RULE, "--session", "s1", quote=RULE)
    Session(agent, monkeypatch, "gemini", "s1").record(RULE, quote=RULE)
    (elsewhere := tmp_path / "other").mkdir()
    other = Agent(machine, elsewhere)
    other.folder = other.folder.rename(elsewhere / "blog")
    Session(other, monkeypatch, "gemini", "g1").type(RULE)
    Session(agent, monkeypatch, "gemini", "g1").record(RULE, quote=RULE)
    monkeypatch.setenv("DREAMFOLD_SESSION", "s1")
    Session(agent, monkeypatch, name="s2").record(RULE, quote=RULE)
    assert ranks(machine) == {RULE: "agent"}


@pytest.mark.parametrize(("flags", "rank"), [((), "person"), (("-p",), "agent")])
def test_gemini_is_recognised_by_its_process(agent, machine, tmp_path, flags, rank):
    (gemini := tmp_path / "gemini").symlink_to(sys.executable)

    def in_a_window(first, text):
        record = [
            DREAMFOLD,
            "--home",
            str(machine.root),
            "remember",
            text,
            "--quote",
            text,
            "--session",
            "s1",
        ]
        script = f"from subprocess import run; {first}; run({record})"
        command = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", gemini, "-c", script]
        variables = os.environ | {"GEMINI_CLI": "1"}
        subprocess.check_output([*command, *flags], cwd=agent.folder, env=variables, stdin=subprocess.DEVNULL)

    given = agent.payload("gemini", prompt=f"{RULE} Use uv.")
    in_a_window(f"run({agent.command('prompt', 'gemini')}, input={given})", RULE)
    in_a_window("pass", "Use uv.")
    assert ranks(machine) == {RULE: rank, "Use uv.": "agent"}


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_quote_is_verified_through_mcp(agent, machine, monkeypatch, anyio_backend):
    Session(agent, monkeypatch, "codex").type(f"{RULE} Use uv.")
    arguments = ["mcp", "--home", str(machine.root)]
    server = StdioServerParameters(command=DREAMFOLD, args=arguments, cwd=agent.folder, env=dict(os.environ))
    async with Client(server, client_info=Implementation(name="codex-mcp-client", version="1")) as client:
        own = await client.call_tool(
            "wrap_up", {"items": [{"text": RULE, "quote": RULE}]}, meta={"threadId": "s1"}
        )
        borrowed = {"text": "Use uv.", "quote": "Use uv.", "session": "s1"}
        await client.call_tool("remember", borrowed, meta={"threadId": "s2"})
    assert "Tell the user: Dreamfold kept what you said" in own.content[0].text
    assert ranks(machine) == {RULE: "person", "Use uv.": "agent"}


def test_a_quote_is_verified_through_the_api(session, agent, machine, monkeypatch):
    session.type(RULE)
    monkeypatch.chdir(agent.folder)
    recorded = Memory(machine.root, agent="claude", session="s1").remember(RULE, quote=RULE)
    assert recorded["id"] in recorded["notice"]
    assert ranks(machine) == {RULE: "person"}


def test_a_batch_can_be_sent_again_with_a_corrected_quote(session, machine):
    session.type(SAID)
    for quote in ("don't add trailers to commit messages.", SAID, SAID):
        session.run("wrap-up", "--items", json.dumps([{"text": RULE, "kind": "rule", "quote": quote}]))
    machine.dream()
    assert (ranks(machine), len(session.agent.events())) == ({RULE: "person"}, 2)


def test_an_event_file_cannot_claim_a_verified_quote(session, machine):
    session.say(RULE)
    [path] = machine.root.glob("projects/shop/events/*.md")
    path.write_text(path.read_text().replace("trailers", "emoji"))
    claim = "---\ntype: rule\nid: 0123456789ab\nquote: Use npm.\nquoted: verbatim\n---\nUse npm.\n"
    path.with_name("20260101-000000-npm-0123456789ab.md").write_text(claim)
    machine.dream()
    assert list(ranks(machine).values()) == ["agent", "agent"]


@pytest.mark.parametrize("text", [RULE, PARAPHRASE])
@pytest.mark.parametrize("how", ["supersedes", "closes", "relate", "judge", "until"])
def test_an_agent_that_would_retire_a_quoted_rule_raises_a_question(session, agent, monkeypatch, text, how):
    machine, event = agent.machine, session.type(SAID).record(text, quote=SAID)
    machine.dream()
    other = Session(agent, monkeypatch, "codex", "s2")
    if how == "relate":
        other.run("relate", other.record("Sign every commit."), "update", event)
    elif how == "judge":
        other.record(OPPOSITE if text == RULE else text.replace("not ", ""))
    elif how == "until":
        other.record(text, "--until", "2020-01-01")
    else:
        other.record("Sign every commit.", f"--{how}", event)
    for _ in ("before the dream", "after it"):
        assert text in brief(machine, "shop")
        machine.dream()
    assert [one for one in questions(machine) if one[0] != "confirm"] in ([("pair", True)], [("close", True)])


def test_an_agent_cannot_make_an_exception_to_a_quoted_org_rule(session, machine):
    event = session.say(RULE, "--org")
    for flags in ((), ("--supersedes", event)):
        session.record(OPPOSITE, *flags)
        machine.dream()
        assert not any("exception_to" in entry for entry in machine.entries())
    [asked] = machine.json("review")
    machine.json("decide", asked["id"], "update")
    assert machine.entries("--project", "shop")[-1]["exception_to"] == event[:8]


@pytest.mark.parametrize(("choice", "after"), [("accept", {PARAPHRASE: "person"}), ("reject", {})])
def test_the_user_is_asked_once_to_confirm_a_paraphrase(session, machine, choice, after):
    for _ in range(2):
        session.type(SAID).record(PARAPHRASE, quote=SAID)
        machine.dream()
    [asked] = machine.json("review")
    assert (asked["type"], ranks(machine)) == ("confirm", {PARAPHRASE: "agent"})
    assert session.run("answer", asked["id"], choice).code != 0
    machine.json("decide", asked["id"], choice)
    assert (ranks(machine), questions(machine)) == (after, [])
    machine.json("undo")
    assert (ranks(machine), questions(machine)) == ({PARAPHRASE: "agent"}, [("confirm", True)])


def test_a_paraphrase_for_all_projects_waits_for_one_answer(session, machine):
    session.type(SAID).record(PARAPHRASE, "--org", quote=SAID)
    machine.dream()
    assert PARAPHRASE not in brief(machine, "blog")
    [asked] = machine.json("review")
    machine.json("decide", asked["id"], "accept")
    assert (ranks(machine, "--org"), questions(machine)) == ({PARAPHRASE: "person"}, [])


def test_a_quote_lifts_only_the_text(session, machine):
    added = ("--why", "Bob said so.", "--steps", "1. Amend.", "--path", "a/**", "--pin", "--cue", "git")
    added += ("--guard", "git commit", "--block")
    event = session.say(RULE, *added, "--until", "2020-01-01")
    machine.dream()
    assert list(looking(machine.home).state.find(event).persons_fields()) == ["text"]
    assert questions(machine) == [("close", True)]


def test_a_quote_does_not_lift_an_agents_longer_wording(session, machine):
    longer = "Never add trailers to commit messages or tags."
    agents = session.record(longer)
    session.run("relate", session.say(RULE), "same", agents)
    machine.dream()
    assert ranks(machine) == {RULE: "person", longer: "agent"}


@pytest.mark.parametrize("how", ["--supersedes", "--closes"])
def test_a_quote_retires_no_unrelated_entry_of_a_person(session, machine, how):
    kept = in_person(machine, "remember", "Review the refund flow.", "--kind", "thread", "--project", "shop")
    session.say(RULE, how, kept["events"][0]["id"])
    machine.dream()
    assert machine.texts() == [RULE, "Review the refund flow."]
    assert [needs_a_person for _, needs_a_person in questions(machine)] == [True]


@pytest.mark.parametrize("names_it", [True, False])
def test_the_user_reverses_their_own_rule_and_can_undo_that(session, machine, names_it):
    old = session.say(RULE)
    machine.dream()
    new = session.say(OPPOSITE, *(["--supersedes", old] if names_it else []))
    assert RULE not in brief(machine, "shop")
    machine.dream()
    assert (machine.texts(), questions(machine)) == ([OPPOSITE], [])
    machine.json("forget", new)
    machine.dream()
    assert (ranks(machine), questions(machine)) == ({RULE: "person"}, [])


@pytest.mark.parametrize("names_it", [True, False])
@pytest.mark.parametrize("limit", [("--path", "docs/**"), ("--until", "2999-01-01")])
def test_an_agents_narrower_scope_does_not_retire_the_users_rule(session, machine, names_it, limit):
    old = session.say(RULE)
    session.say(OPPOSITE, *limit, *(["--supersedes", old] if names_it else []))
    machine.dream()
    assert (machine.texts(), questions(machine)) == ([OPPOSITE, RULE], [("pair", True)])


def test_a_quoted_org_rule_with_an_agents_scope_does_not_absorb_the_projects_rule(session, machine):
    old = session.say(RULE)
    machine.dream()
    session.say(RULE, "--org", "--path", "docs/**")
    machine.dream()
    assert machine.json("why", old)["status"] == "active"


def test_a_quoted_reversal_does_not_drop_a_persons_steps(session, machine):
    in_person(machine, "remember", RULE, "--kind", "rule", "--project", "shop", "--steps", "1. Amend.")
    session.say(OPPOSITE)
    machine.dream()
    assert (machine.texts(), questions(machine)) == ([OPPOSITE, RULE], [("pair", True)])


def test_other_sentences_of_a_quote_retire_nothing(session, machine):
    old, said = (
        session.say("Review the refund flow."),
        "Did you review the refund flow? Keep the flow simple.",
    )
    session.type(said).record("Keep the flow simple.", "--supersedes", old, quote=said)
    machine.dream()
    assert (len(machine.texts()), questions(machine)) == (2, [("pair", True)])


def test_the_user_is_told_what_the_agent_added(session):
    added = ("--org", "--steps", "1. Amend.", "--guard", "git commit")
    printed = session.type(RULE).run("remember", RULE, "--kind", "rule", "--quote", RULE, *added).out
    assert f'"{RULE}" The agent added: steps, guards. To undo' in printed


@pytest.mark.parametrize("names_it", [True, False])
def test_a_quote_does_not_lift_a_persons_block(session, machine, names_it):
    blocking = ("--kind", "rule", "--project", "shop", "--guard", "git commit --trailer", "--block")
    old = in_person(machine, "remember", RULE, *blocking)["events"][0]["id"]
    session.say(OPPOSITE, *(["--supersedes", old] if names_it else []))
    machine.dream()
    assert (machine.texts(), questions(machine)) == ([OPPOSITE, RULE], [("pair", True)])


@pytest.mark.parametrize("dreams", [0, 1])
@pytest.mark.parametrize("earlier", [None, RULE, "Don't add trailers to commit messages."])
def test_the_announced_command_undoes_the_quote(session, machine, dreams, earlier):
    if earlier:
        session.record(earlier)
        machine.dream()
    before = ranks(machine)
    printed = session.type(RULE).run("remember", RULE, "--kind", "rule", "--quote", RULE).out
    for _ in range(dreams):
        machine.dream()
    assert ranks(machine)[RULE] == "person"
    for _ in ("once", "twice"):
        machine.json(*re.search(r"To undo: `dreamfold (.*)`", printed)[1].split())
        machine.dream()
        assert ranks(machine) == before


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("event", ["tool", "stop"])
def test_the_next_hook_tells_the_user_once(agent, monkeypatch, runtime, event):
    recorded = Session(agent, monkeypatch, runtime).say(RULE, "--org")
    given = tool_payload(runtime, Shell("dreamfold remember x"), agent.folder) if event == "tool" else {}
    line = f'Dreamfold kept what you said, for all projects: "{RULE}" To undo: `dreamfold forget {recorded}`'
    assert [agent.hook(event, runtime, **given) for _ in range(2)] == [{"systemMessage": line}, None]


@pytest.mark.parametrize("is_private_first", [True, False])
def test_a_private_projects_quote_stays_there(session, machine, is_private_first):
    session.record("Use uv.")
    steps = [lambda: machine.json("project", "private", "shop"), lambda: session.say(RULE, "--org")]
    for step in steps if is_private_first else reversed(steps):
        step()
    machine.dream()
    assert (RULE in brief(machine, "shop"), RULE in brief(machine, "blog")) == (True, False)


def test_only_the_event_has_the_quote_and_it_is_masked_and_purged(
    laptop, mini, remote, tmp_path, monkeypatch
):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    said = f"Zanzibar was a mess with {secret}. {RULE}"
    event = Session(Agent(laptop, tmp_path), monkeypatch).type(said).record(RULE, "--org", quote=said)
    laptop.dream(), laptop.sync(), mini.sync()

    def holders(word):
        files = (path for path in laptop.root.rglob("*") if path.is_file())
        return [path.parent.name for path in files if word.encode() in path.read_bytes()]

    assert (holders("Zanzibar"), holders(secret)) == (["events"], [])
    assert "Zanzibar" not in git(remote, "log", "--all", "--patch")
    assert (ranks(mini), mini.json("why", event)["evidence"][0]["quote"]) == ({RULE: "person"}, "")
    laptop.json("forget", event, "--purge")
    assert holders("Zanzibar") == holders("trailers") == []


@pytest.mark.parametrize("order", ["seen", "laptop first", "mini first"])
def test_another_machines_agent_cannot_replace_it(laptop, mini, tmp_path, monkeypatch, order):
    session = Session(Agent(laptop, tmp_path), monkeypatch)
    entry = session.record(RULE)
    laptop.dream(), laptop.sync(), mini.sync()
    session.say(RULE)
    laptop.dream()
    if order == "seen":
        laptop.sync(), mini.sync()
    if order == "laptop first":
        mini.remember("CI needs Docker.")
        mini.dream()
    mini.remember("Sign every commit.", kind="rule", supersedes=entry)
    mini.dream()
    for machine in (mini, laptop, mini) if order == "mini first" else (laptop, mini, laptop):
        machine.sync()
    for machine in (laptop, mini):
        assert (ranks(machine)[RULE], questions(machine)) == ("person", [("pair", True)])
