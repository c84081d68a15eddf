"""Guards as a field of an entry: how they are recorded, stored and merged, and who may change them."""

import json
import subprocess

import pytest
from dreamfold.api import Memory
from dreamfold.jobs.change import changing
from dreamfold.memory.policy.verdicts import answer_pair
from dreamfold.memory.ranks import PERSON
from guards.caller import PUSH, RULE, RULES, as_agent
from stored.releases import RELEASES, run_release, unpack
from support import git, in_person, program

BLOCKED = f"block: {PUSH}"
AWKWARD = [
    "cut -d, -f1; echo 'a, b' (x) [y] {z",
    'echo `date` "$HOME" ``x`` <!-- a -->',
    r"find . -name *_a_* -exec rm {} \; | tee _x_",
    "block edit (paths: x) Why: so",
]


def guards(machine):
    return [entry.get("guards", []) for entry in machine.entries() if entry["status"] == "active"]


def agent_says(machine, text, *flags, **options):
    with as_agent():
        return machine.remember(text, *flags, kind="rule", **options)


@pytest.fixture(params=["edit", "terminal", "script", "hand"])
def blocked(request, machine):
    """The id of a rule with a block, for each way in which a person can set one."""
    flags = ["--guard", PUSH, "--block"]
    if request.param == "edit":
        machine.json("edit", agent_says(machine, RULE), *flags)
    elif request.param == "hand":
        machine.write(RULES, f"- {RULE} (guards: block `{PUSH}`)\n")
    elif request.param == "script":
        machine.remember(RULE, *flags, kind="rule")
    else:
        in_person(machine, "remember", RULE, "--project", "shop", "--kind", "rule", *flags)
    machine.dream()
    return machine.entries()[0]["id"]


def test_a_batch_and_the_api_record_guards(machine):
    memory = Memory(machine.root, project="shop")
    memory.remember(RULE, guards=[PUSH], guard_edits=["./db/**"], block=True)
    memory.wrap_up([{"text": "Use uv.", "guards": "pip"}, {"text": "Prices are in cents."}])
    machine.dream()
    assert sorted(guards(machine)) == [[], [BLOCKED, "block: edit: db/**"], ["pip"]]


def test_edit_changes_only_the_part_that_it_names_and_undo_restores_it(machine):
    entry = machine.remember(RULE, guard=PUSH)
    steps = [
        (["--guard-edit", "db/**"], [PUSH, "edit: db/**"]),
        (["--block"], [BLOCKED, "block: edit: db/**"]),
        (["--guard", "pip"], ["block: pip", "block: edit: db/**"]),
        (["--no-block", "--guard-edit", ""], ["pip"]),
        (["--guard", ""], []),
    ]
    for flags, expected in steps:
        machine.json("edit", entry, *flags)
        assert guards(machine) == [expected]
    assert "guards: (removed)" in machine.run("why", entry).out
    machine.json("undo")
    assert guards(machine) == [["pip"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--block"], "no guard"),
        (["--guard", "block: pip"], "not a command"),
        (["--guard", "blo\u200bck: pip"], "not a command"),
        (["--guard", "x" * 501], "limit"),
        ([f"--guard=tool{number}" for number in range(51)], "limit"),
    ],
)
def test_a_bad_guard_is_refused(machine, flags, message):
    result = machine.run("remember", RULE, *flags)
    assert result.code and message in result.err and not machine.entries()


@pytest.mark.parametrize("by_hand", [False, True])
def test_any_command_survives_the_markdown_a_formatter_and_a_hand_edit(machine, by_hand):
    if by_hand:
        machine.write(RULES, f"- {RULE}\n")
    else:
        machine.remember(RULE, kind="rule")
    machine.dream()
    flags = [f"--guard={command}" for command in AWKWARD]
    machine.json("edit", machine.entries()[0]["id"], *flags, "--guard-edit", "{a,b}/*_x_*.py", "--block")
    expected = [f"block: {one}" for one in (*AWKWARD, "edit: {a,b}/*_x_*.py")]
    for name, *options in (["prettier", "--write", "--prose-wrap=always"], ["markdownlint", "--fix"]):
        subprocess.run([program(name), *options, machine.root / RULES], capture_output=True)
        machine.dream()
        assert guards(machine) == [expected]
    text = machine.read(RULES).replace("guards:", "guards: `pip`,").replace("Never", "Do not")
    machine.write(RULES, text)
    machine.dream()
    assert guards(machine) == [["pip", *expected]]
    assert machine.texts() == [RULE.replace("Never", "Do not")]


def test_a_repeat_adds_its_guard(machine):
    agent_says(machine, RULE, guard=PUSH)
    agent_says(machine, RULE, guard="git push -f")
    machine.dream()
    assert guards(machine) == [[PUSH, "git push -f"]]
    in_person(machine, "remember", RULE, "--project", "shop", "--guard", PUSH, "--block")
    machine.dream()
    assert guards(machine) == [[BLOCKED, "git push -f"]]


def test_an_agent_cannot_set_a_block(machine):
    with as_agent():
        result = machine.run("remember", RULE, "--guard", PUSH, "--block", "--agent", "human")
        assert "only a person" in result.err
        assert "only a person" in machine.run("edit", machine.entries()[0]["id"], "--block").err
    machine.json(
        "wrap-up",
        "--items",
        json.dumps([{"text": "Use uv.", "guards": "pip", "block": True, "agent": "codex"}]),
    )
    machine.write(
        "org-memory/events/other-tool.md", '---\nguards: ["block: npm"]\n---\nThe site is built with pnpm.'
    )
    machine.dream()
    assert sorted(guards(machine)) == [[], [PUSH], ["pip"]]


def test_an_agent_cannot_weaken_a_block(machine, blocked):
    with as_agent():
        for flags in (["--no-block"], ["--guard", ""], ["--path", "x"], ["--until", "2020-01-01"]):
            assert "only a person" in machine.run("edit", blocked, *flags).err
    agent_says(machine, RULE, guard=PUSH, until="2020-01-01")
    agent_says(machine, "Forced pushes are fine now.", supersedes=blocked)
    agent_says(machine, "Push with care.", guard=PUSH, supersedes=blocked, path="docs/**")
    agent_says(machine, "That is over.", closes=blocked)
    machine.dream()
    with as_agent():
        for question in machine.json("review"):
            machine.run("answer", question["id"], "update")
    entry = machine.json("why", blocked)
    assert (entry["status"], entry["guards"]) == ("active", [BLOCKED])
    assert entry.keys().isdisjoint(["until", "paths"])


def test_an_agents_guard_on_a_blocked_rule_works_but_is_no_block(machine, blocked, agent):
    with as_agent():
        assert machine.run("edit", blocked, "--guard", PUSH, "--guard", "git pull").code
    agent_says(machine, RULE, guard="git pull")
    assert [bool(agent.runs("git pull", session="s")) for _ in range(2)] == [True, False]
    machine.dream()
    [question] = machine.json("review")
    machine.json("answer", question["id"], "same")
    assert guards(machine) == [[BLOCKED, "git pull"]]


def test_agents_cannot_spread_a_block_to_other_projects(machine):
    machine.remember(RULE, "--block", kind="rule", guard=PUSH)
    for project in ("blog", "wiki", "docs"):
        agent_says(machine, RULE, project=project)
    machine.dream()
    assert {one["project"]: one.get("guards") for one in machine.entries()} == {None: None, "shop": [BLOCKED]}


def test_a_secret_is_masked_and_a_purge_leaves_no_copy(machine, agent):
    token = "ghp_" + "a1B2c3D4e5" * 4
    entry = machine.remember(RULE, "--guard", f"gh auth login {token[:40]}", "--guard", "zebratool wipe")
    machine.dream()
    assert agent.runs("zebratool wipe")

    def files_with(text):
        return [
            path for path in machine.root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
        ]

    assert not files_with(token[:40]) and files_with("zebratool")
    machine.json("forget", entry, "--purge")
    assert not files_with("zebratool") and not agent.runs("zebratool wipe")


@pytest.mark.parametrize("is_laptop_first", [True, False])
def test_a_block_and_an_agents_guard_from_two_machines_give_no_wider_block(laptop, mini, is_laptop_first):
    entry = agent_says(laptop, RULE, guard=PUSH)
    for step in (laptop.dream, laptop.sync, mini.sync):
        step()
    laptop.json("edit", entry, "--block")
    agent_says(mini, RULE, guard="git pull", cue="publish")
    mini.dream()
    for one in ((laptop, mini) if is_laptop_first else (mini, laptop)) * 2:
        one.sync()
    assert guards(laptop) == guards(mini) == [[BLOCKED]]
    assert laptop.entries()[0]["cues"] == ["publish"] and laptop.curated() == mini.curated()


def test_agents_guards_from_two_machines_are_both_kept(laptop, mini):
    agent_says(laptop, RULE)
    for step in (laptop.dream, laptop.sync, mini.sync):
        step()
    for one, command in ((laptop, PUSH), (mini, "git push -f")):
        agent_says(one, RULE, guard=command)
        one.dream()
    for one in (laptop, mini) * 2:
        one.sync()
    assert guards(laptop) == guards(mini) and sorted(*guards(mini)) == [PUSH, "git push -f"]


def test_the_last_release_syncs_until_it_meets_a_guard_and_then_asks_for_an_upgrade(remote, mini, tmp_path):
    release = unpack(RELEASES[-1], tmp_path / "release")

    def old(*arguments):
        return run_release(release, "--home", tmp_path / "old", *arguments)

    old("init", "--remote", remote, "--machine", "old")
    for flags, code in ([], 0), (["--guard", PUSH], 1):
        mini.remember(RULE if flags else "Prices are in cents.", *flags)
        mini.dream()
        mini.sync()
        assert (synced := old("sync")).returncode == code
    assert "guards" in synced.stderr and "upgrade" in synced.stderr
    assert "cents" in old("brief", "--project", "shop").stdout


def start_a_branch(agent, monkeypatch):
    git(agent.folder, "commit", "--allow-empty", "--message", "Start")
    git(agent.folder, "checkout", "-b", "work")
    monkeypatch.chdir(agent.folder)


def test_an_agents_verdict_on_a_branch_does_not_lift_a_block(machine, blocked, agent, monkeypatch):
    start_a_branch(agent, monkeypatch)
    with as_agent():
        event = machine.remember("A shared branch must never get a forced push.", steps="1. Ask first.")
        machine.dream()
        assert machine.json("why", event)["branch"] == "work"
        machine.run("relate", event, "same", blocked)
    assert agent.runs(PUSH)
    machine.dream()
    assert agent.runs(PUSH)
    assert "outdated" not in machine.run("list").out


def test_a_block_applies_on_a_branch_where_its_entry_was_outdated_before(machine, agent, monkeypatch):
    with as_agent():
        entry = machine.remember("The site is deployed with rsync.")
        start_a_branch(agent, monkeypatch)
        machine.remember("The site is deployed by the pipeline.", supersedes=entry)
    machine.dream()
    assert "outdated on work" in machine.run("list").out
    machine.json("edit", entry, "--guard", "make deploy", "--block")
    assert agent.runs("make deploy")


def test_a_block_from_a_script_does_not_take_an_agents_end_date_or_scope(machine):
    agent_says(machine, RULE, until="2999-01-01")
    machine.dream()
    machine.remember(RULE, "--block", kind="rule", guard=PUSH, path="web/**")
    machine.dream()
    [entry] = machine.entries()
    assert (entry["guards"], entry["paths"], entry.get("until")) == ([BLOCKED], ["web/**"], None)


def org_rule(machine, *flags):
    """The id of an agents' rule that a dream has promoted, and that a person has edited with these flags."""
    for project in ("wiki", "docs", "site"):
        agent_says(machine, RULE, guard=PUSH, project=project)
    machine.dream()
    [rule] = machine.entries()
    assert rule["project"] is None
    if flags:
        machine.json("edit", rule["id"], *flags)
    return rule["id"]


def test_an_exception_lifts_an_org_guard_in_its_own_project_and_scope(machine, agent, tmp_path):
    exception = agent_says(
        machine, "Drafts may be overwritten.", supersedes=org_rule(machine), path="drafts/**"
    )
    git(tmp_path, "init", "blog")
    for _ in range(2):
        assert not agent.runs(f"cd drafts && {PUSH}")
        assert agent.runs(PUSH) and agent.runs(f"cd drafts && {PUSH}", cwd=str(tmp_path / "blog"))
        machine.dream()
    machine.json("forget", exception)
    assert agent.runs(f"cd drafts && {PUSH}")


@pytest.mark.parametrize("flags", [["--block"], ["--guard", PUSH]])
def test_only_a_person_makes_an_exception_to_their_org_guard(machine, agent, flags):
    agent_says(machine, "History may be rewritten here.", supersedes=org_rule(machine, *flags))
    assert agent.runs(PUSH)
    machine.dream()
    [question] = machine.json("review")
    with as_agent():
        assert machine.run("answer", question["id"], "update").code
    assert agent.runs(PUSH)
    machine.json("decide", question["id"], "update")
    assert not agent.runs(PUSH)
    machine.json("undo")
    assert agent.runs(PUSH)


def test_an_agents_earlier_exception_does_not_lift_a_new_block_but_a_typed_one_does(machine, agent):
    rule = org_rule(machine)
    agent_says(machine, "History may be rewritten here.", supersedes=rule)
    machine.dream()
    machine.json("edit", rule, "--block")
    assert agent.runs(PUSH)
    machine.write(
        RULES, machine.read(RULES) + f"- Only one person works here. (exception to org entry {rule})\n"
    )
    assert not agent.runs(PUSH)


def test_a_project_keeps_its_block_if_a_person_calls_its_rule_the_same_as_the_orgs(machine, blocked, agent):
    machine.write("org-memory/rules.md", "- Shared history is never rewritten.\n")
    machine.dream()
    rule = next(one["id"] for one in machine.entries() if one["project"] is None)
    with changing(machine.home) as change:
        draft = change.draft("answer")
        assert answer_pair(draft, *(draft.state.entries[one] for one in (blocked, rule)), "same", PERSON, "")
        change.commit(draft)
        change.finish()
    assert agent.runs(PUSH)
