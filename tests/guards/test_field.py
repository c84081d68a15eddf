"""Guards as a field of an entry: how they are recorded, stored and merged, and who may change them."""

import json
import subprocess

import pytest
from dreamfold.api import Memory
from guards.caller import PUSH, RULE, RULES, as_agent
from stored.releases import RELEASES, run_release, unpack
from support import in_person, program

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
