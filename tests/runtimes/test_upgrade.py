"""What the first release's `setup` wrote keeps working, and can be upgraded and removed.

`first_release_setup.json` holds those files by path, with one of the skills.
"""

import json
import subprocess
from pathlib import Path

import pytest
from dreamfold.frontends.permissions import receipt_path
from dreamfold.frontends.setup.catalog import bundled_skills
from runtimes.test_setup import FOLDERS, problems, start_line, tools
from runtimes.user import snapshot, write
from support import Machine

__all__ = ["tools"]


@pytest.fixture
def user(tools):
    for file, text in json.loads(Path(__file__).with_name("first_release_setup.json").read_text()).items():
        write(file, text.replace("@USER@", str(Path.home())).replace("@PROGRAM@", str(tools / "dreamfold")))
    machine = Machine(Path.home() / "dreamfold").init()
    machine.home.configure(background=False)
    return machine


def read(file):
    return (Path.home() / file).read_text()


def test_the_old_hooks_still_brief_and_doctor_says_to_run_setup_again(user):
    user.remember("Prices are stored in cents.", project=None)
    assert "cents" in subprocess.check_output(start_line(), shell=True, input="{}", text=True)
    assert [problem[:2] for problem in problems(user)] == [("warning", folder[1:]) for folder in FOLDERS]
    report = user.run("doctor").out
    assert "gets no recall for prompts" in report
    assert "`dreamfold setup` again" in report


@pytest.mark.parametrize("has_receipt", [True, False])
def test_an_upgrade_adds_the_new_hooks_and_narrows_the_sandboxes(user, has_receipt):
    trusted = json.loads(read(".codex/hooks.json"))["hooks"]
    if not has_receipt:
        receipt_path().unlink()
    assert any("/hooks" in step for step in user.json("setup")["your_steps"])
    hooks = json.loads(read(".codex/hooks.json"))["hooks"]
    # Codex keeps its trust in a hook that is unchanged.
    assert {event: hooks.pop(event) for event in trusted} == trusted
    assert list(hooks) == ["UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart"]
    # Without the receipt, setup cannot know that it added the one remaining line of Cursor's file.
    for file in (".claude/settings.json", ".codex/config.toml", *[".cursor/sandbox.json"] * has_receipt):
        assert f'"{user.root}/projects"' in read(file)
        assert f'"{user.root}"' not in read(file).replace(f'"--home", "{user.root}"', "")
    assert read(".gemini/settings.json").count('"name": "dreamfold"') == 7
    assert 'env_vars = ["DREAMFOLD_OFF"]' in read(".codex/config.toml")
    assert "--no-fleet" in read(".claude.json")
    if has_receipt:
        skill = "recall-memory/SKILL.md"
        assert read(f".claude/skills/{skill}").encode() == bundled_skills()[skill]
        assert problems(user) == []


@pytest.mark.parametrize("is_upgraded", [True, False])
def test_removing_leaves_only_the_memory(user, is_upgraded):
    if is_upgraded:
        user.json("setup")
    user.json("setup", "--remove")
    assert [path for path, data in snapshot().items() if data and not path.startswith("dreamfold/")] == []


@pytest.mark.parametrize("edit", ["", "# Mine.\n"])
@pytest.mark.parametrize("trigger", ["hook", "daily job", "setup"])
def test_geminis_permission_to_redirect_is_withdrawn_from_an_existing_install(user, trigger, edit):
    policy = ".gemini/policies/dreamfold.toml"
    write(policy, read(policy) + edit)
    if trigger == "hook":
        subprocess.check_output(start_line(), shell=True, input="{}", text=True)
    else:
        user.json(*(["setup"] if trigger == "setup" else ["schedule", "run", "--once"]))
    assert read(policy).endswith(f"priority = 300\n{edit}")
    # Unless the user has edited it, the file is still known as ours.
    user.json("setup", "--remove")
    assert (Path.home() / policy).exists() == bool(edit)
