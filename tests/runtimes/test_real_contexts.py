"""What the real agents' models see after a compaction, a fork, a resume and a rewind: each entry once."""

import json
import re
from itertools import product
from pathlib import Path

import pytest
from runtimes.test_real_agents import AGENTS, ARGUMENTS, Desk
from runtimes.user import fill, write

PINNED = "Amounts are whole cents everywhere."
FOR_PROMPT = "The voucher service rounds discounts down."
FOR_FILE = "Keep this module free of network calls."
QUESTION = "Why is the voucher discount a cent off?"
READ = {"read": "ledgerbook.py"}
WAIT = {"claude": [], "codex": [{"wait": ""}]}
with_subagent_hooks = pytest.mark.parametrize("name", WAIT)


@pytest.fixture
def desk(machine, tmp_path):
    desk = Desk(machine, tmp_path)
    (desk.folder / "ledgerbook.py").write_text("TOTAL = 0\n")
    return desk


@pytest.fixture
def notes(machine):
    fill(machine)
    machine.remember(PINNED, "--pin")
    machine.remember(FOR_PROMPT, "--cue", "voucher discount")
    machine.remember(FOR_FILE, "--path", "ledgerbook.py")
    machine.dream()


def times(request):
    return [request.count(text) for text in (PINNED, FOR_PROMPT, FOR_FILE)]


def briefs(request):
    return request.count("# Memory: shop")


def transcript(name):
    pattern = {"claude": ".claude/projects/*/*.jsonl", "codex": ".codex/sessions/*/*/*/*.jsonl"}[name]
    [path] = Path.home().glob(pattern)
    return path


def continued(desk, name, *words, **script):
    """Run an agent with more arguments just before its prompt."""
    if name in ("gemini", "copilot"):
        return desk.run(name, *ARGUMENTS[name][:-1], *words, "-p", QUESTION, **script)
    return desk.agent(name, *words, prompt=QUESTION, **script)


@with_subagent_hooks
def test_a_subagent_that_compacts_gets_its_entries_again_and_its_parent_does_not(desk, notes, name):
    steps = [READ, {"delegate": "Look around."}, *WAIT[name], READ]
    run = desk.agent(name, steps=steps, subagent=[READ, "ls", "pwd", {"fill": "ls -a"}, "ls -l", READ])
    before, after = run.subagent_requests[3:5]
    assert times(before) == [1, 0, 1] and FOR_FILE not in after
    assert times(run.subagent_requests[-1]) == times(run.requests[-1]) == [1, 0, 1]
    assert briefs(run.subagent_requests[-1]) == briefs(run.requests[-1]) == 1


def test_copilot_gets_the_brief_and_its_entries_again_after_a_compaction(desk, notes):
    # Copilot CLI writes its transcript with a delay, so pause as a real model does.
    steps = [READ, "ls", "pwd", {"fill": "ls -a"}, "sleep 2", "sleep 2", READ, READ]
    run = desk.agent("copilot", steps=steps)
    assert times(run.requests[3]) == [1, 0, 1] and "has been summarized" in run.requests[-1]
    assert times(run.requests[-1]) == [1, 0, 1] and briefs(run.requests[-1]) == 1


@with_subagent_hooks
def test_a_subagent_that_inherits_the_conversation_gets_nothing_twice(desk, notes, name):
    # Claude Code writes its transcript with a short delay, so pause as a real model does.
    run = desk.agent(name, steps=[READ, "sleep 1", {"fork": "Look around."}, *WAIT[name]], subagent=[READ])
    assert times(run.subagent_requests[-1]) == [1, 0, 1] and briefs(run.subagent_requests[-1]) == 1


@pytest.mark.parametrize(
    "command",
    [
        "claude --resume ID",
        "claude --resume ID --fork-session",
        "claude --continue --fork-session",
        "codex resume ID",
        "codex fork ID",
        "gemini --resume latest",
        "copilot --continue",
    ],
)
def test_a_resumed_or_forked_session_has_each_entry_once(desk, notes, command):
    name = command.split()[0]
    assert times(desk.agent(name, prompt=QUESTION, steps=[READ]).requests[-1]) == [1, 1, 1]
    if "ID" in command:
        command = command.replace("ID", transcript(name).stem[-36:])
    steps = ["sleep 2" if name == "copilot" else "ls", READ]
    request = continued(desk, *command.split(), steps=steps).requests[-1]
    assert times(request) == [1, 1, 1] and briefs(request) == 1


@pytest.mark.parametrize("fork", [[], ["--fork-session"]], ids=["in place", "forked"])
def test_claude_gets_the_entries_of_rewound_turns_again(desk, notes, fork):
    desk.agent("claude", steps=[READ])
    path = transcript("claude")
    answer = [line for line in map(json.loads, path.read_text().splitlines()) if line["type"] == "assistant"]
    assert times(continued(desk, "claude", "--continue").requests[-1]) == [1, 1, 1]
    rewound = ["--resume", path.stem, "--resume-session-at", answer[-1]["uuid"], *fork]
    run = continued(desk, "claude", *rewound, steps=["ls", READ])
    # No hook can see the rewind until the turn has begun.
    assert list(map(times, run.requests)) == [[1, 0, 1], [1, 1, 1], [1, 1, 1]]
    assert briefs(run.requests[-1]) == 1


@with_subagent_hooks
def test_a_note_is_kept_from_the_context_that_recorded_it_and_given_to_the_other(desk, notes, name):
    def record(author):
        return f"dreamfold remember 'The {author} owns this module.' --path ledgerbook.py"

    steps = [record("parent"), {"delegate": "Look around."}, *WAIT[name], READ]
    run = desk.agent(name, steps=steps, subagent=[record("helper"), READ])

    def recalled(request):
        return re.findall(r"- The (\w+) owns this module", request)

    assert (recalled(run.requests[-1]), recalled(run.subagent_requests[-1])) == (["helper"], ["parent"])


INSTRUCTIONS = {
    "all kinds": {
        "CLAUDE.md": "@docs/first.md\n\n`@docs/quoted.md`",
        "GEMINI.md": "@docs/first.md\n\n`@docs/quoted.md`",
        "AGENTS.md": "",
        "AGENTS.override.md": "",
        "CLAUDE.local.md": "",
        "docs/first.md": "@second.md",
        "docs/second.md": "",
        "docs/quoted.md": "",
        ".claude/CLAUDE.md": "",
        ".claude/rules/always.md": "",
        ".claude/rules/scoped.md": '---\npaths:\n  - "api/**"\n---',
        "api/CLAUDE.md": "",
        "api/GEMINI.md": "",
        "api/AGENTS.md": "",
        "~/.claude/CLAUDE.md": "",
        "~/.codex/AGENTS.md": "",
        "~/.codex/AGENTS.override.md": "",
        "~/.gemini/GEMINI.md": "",
        "~/.claude/projects/{slug}/memory/MEMORY.md": "",
        "~/.claude/projects/{slug}/memory/topic.md": "",
        "~/.gemini/tmp/shop/memory/MEMORY.md": "",
    },
    "only AGENTS.md": {"AGENTS.md": "", "api/AGENTS.md": "", "~/.claude/CLAUDE.md": ""},
}


@pytest.mark.parametrize(("name", "case"), [*product(AGENTS, INSTRUCTIONS), ("copilot", "all kinds")])
def test_each_imported_note_is_either_loaded_by_the_runtime_or_given(desk, machine, name, case):
    files = INSTRUCTIONS[case]
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(desk.folder))
    write(".gemini/projects.json", json.dumps({"projects": {str(desk.folder): "shop"}}))
    texts, paths = {}, []
    for number, (file, more) in enumerate(files.items()):
        texts[file] = f"Always count crate{number} in `total_{number}`."
        paths.append(desk.folder / Path(file.format(slug=slug)).expanduser())
        line = f"- {texts[file]}\n"
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_text(f"{more}\n\n{line}" if more.startswith("---") else f"{line}\n{more}\n")
    (desk.folder / "api/routes.py").write_text("ROUTES = []\n")
    for path in paths:
        machine.json("import", path, "--project", "shop")
    machine.dream()
    machine.home.configure(brief_budget=2500)

    steps = [{"read": "api/routes.py"}, *[{"explore": "Look around."}] * (name == "claude")]
    run = desk.agent(name, steps=steps, subagent=steps[:1])
    assert {file: run.requests[-1].count(text) for file, text in texts.items()} == dict.fromkeys(files, 1)
    for request in run.subagent_requests[-1:]:
        assert [file for file, text in texts.items() if text not in request] == []
