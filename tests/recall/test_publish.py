"""`publish` keeps a block that a maintainer would merge, and hooks take it into account."""

import json
import re
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest
from dreamfold.api import Memory
from dreamfold.memory.recall.published import item
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import Machine, git, program

PNPM = "Install packages with pnpm, never npm."
CENTS = "Prices are stored as whole cents."
STEPS = "1. Bump the *version*.\n2. Run:\n\n   ```js\n   release('shop', [1,2,])\n   ```"


@pytest.fixture
def file(shop):
    return shop.folder / "AGENTS.md"


@pytest.fixture
def rules(shop):
    """The ids of a rule and a decision."""
    events = shop.record(
        {"text": PNPM, "kind": "rule", "topic": "Tooling", "guards": ["npm install"]},
        {"text": CENTS, "kind": "decision", "why": "Floats round.", "paths": ["billing/**"]},
    )
    shop.machine.dream()
    return [event[:8] for event in events]


def hook(shop, event="session-start", runtime="codex", **payload):
    stdin = json.dumps({"session_id": uuid4().hex, "cwd": str(shop.folder), **payload})
    return shop.machine.process("hook", event, "--runtime", runtime, stdin=stdin)


def write_overview(shop, sentences):
    overview = [{"text": text, "entries": [key[:8]]} for text, key in sentences.items()]
    answer = {"worksheet": shop.machine.json("worksheet")["id"], "overview": overview}
    assert shop.machine.json("worksheet", "--answer", json.dumps(answer))["refused"] == []


def is_behind(shop, *arguments):
    return shop.machine.run("publish", *arguments, "--check").code == 1


def test_the_block_has_only_what_is_true_for_everyone(shop, rules, file):
    machine = shop.machine
    shop.write("AGENTS.md", "# Shop\n\nSee CLAUDE.md too.\n\n## Style\n\n- Never use tabs.\n")
    shop.write("CLAUDE.md", "- Always sort imports.\n")
    shop.write("CLAUDE.local.md", "- Always call me Sam.\n")
    shop.write("tools/gen.py")
    git(shop.folder, "add", ".")
    git(shop.folder, "commit", "-qm", "Add files")
    shop.say("import", ".")
    fact, _, thread, *_, stale = shop.record(
        "The shop sells tea.",
        {"text": "Use the proxy on port 3128.", "kind": "rule", "this_machine": True},
        {"text": "The checkout rewrite is half done.", "kind": "thread"},
        {"text": "To cut a release:", "kind": "rule", "steps": "1. Tag.\n2. Push.", "topic": "Tooling"},
        {"text": "Answer in English.", "kind": "rule", "org": True},
        {"text": "Freeze deploys.", "kind": "rule", "until": "2099-01-01"},
        {"text": "Run `tools/gen.py` after schema changes.", "kind": "rule"},
    )
    machine.write("projects/shop/memory/decisions2.md", "- The admin console listens on port 6100.\n")
    machine.dream()
    machine.remember("The admin console listens on port 6200.", kind="decision")
    git(shop.folder, "rm", "-q", "tools/gen.py")
    git(shop.folder, "commit", "-qm", "Drop the generator")
    git(shop.folder, "switch", "-qc", "trial")
    git(shop.folder, "commit", "-q", "--allow-empty", "-m", "Try")
    machine.remember("Invoices are rendered by Typst.", kind="decision")
    machine.dream()
    shop.say("check")
    sentences = {"The shop sells tea.": fact, "It has a schema.": stale, "A rewrite is half done.": thread}
    write_overview(shop, sentences)
    before = file.read_text()
    left_out = {one["reason"] for one in machine.json("publish")["left_out"]}
    assert {"stale", "in doubt", "for one branch", "for one machine", "temporary"} < left_out
    assert file.read_text().removeprefix(before).split("\n", 2)[2] == (
        "\n## Project rules and decisions\n\n### Overview\n\n- The shop sells tea.\n\n"
        f"### General\n\n- In `billing/**`: {CENTS} Why: Floats round.\n\n"
        f"### Tooling\n\n- {PNPM}\n- To cut a release:\n\n  1. Tag.\n  2. Push.\n\n"
        "<!-- /dreamfold:published -->\n"
    )
    assert git(shop.folder, "status", "--short") == " M AGENTS.md\n"


def test_a_private_project_is_refused(shop, rules, file):
    shop.say("project", "private", "shop")
    result = shop.machine.run("publish")
    assert result.code == 2 and "private" in result.err and not file.exists()


def test_machines_agree_and_one_rule_is_one_line(shop, rules, file, remote, tmp_path):
    shop.machine.init("--remote", remote)
    shop.machine.sync()
    shop.say("publish")
    first = file.read_text()
    other = Machine(tmp_path / "other").init("--remote", remote)
    other.json("publish", tmp_path / "OTHER.md", "--project", "shop")
    assert (tmp_path / "OTHER.md").read_text() == first
    shop.machine.remember(PNPM, kind="rule", session="another")
    shop.machine.dream()
    assert not is_behind(shop)
    other.remember("Lint with biome.", kind="rule", topic="Tooling")
    other.json("forget", rules[1])
    other.dream()
    other.sync()
    shop.machine.sync()
    assert is_behind(shop) and file.read_text() == first
    other.json("publish")
    assert f"- {PNPM}\n- Lint with biome.\n" in file.read_text() and CENTS not in file.read_text()
    assert not is_behind(shop)


def test_the_budget_is_kept_in_the_block_and_pins_come_first(shop, file):
    shop.record({"text": PNPM, "kind": "rule", "pin": True, "at": "2020-01-01"})
    shop.machine.write(
        "projects/shop/memory/rules.md", "".join(f"- Never stack crate{n} on dock{n}.\n" for n in range(60))
    )
    made = shop.machine.json("publish", "--budget", "200")
    assert PNPM in file.read_text() and file.stat().st_size < 200 * 3.5 + 30
    assert len(made["entries"]) + len(made["left_out"]) == 61 and not is_behind(shop)
    assert f"{len(made['left_out'])} over the budget" in shop.say("publish")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_bytes_around_the_block_are_kept(shop, rules, file, encoding):
    real = shop.folder / "CLAUDE.md"
    real.write_bytes("# Mine\r\nNo end".encode(encoding))
    real.chmod(0o640)
    file.symlink_to("CLAUDE.md")
    shop.say("publish")
    real.write_bytes((real.read_bytes().decode(encoding) + "Below").encode(encoding))
    shop.say("edit", rules[0], "Install packages with bun.")
    shop.say("publish")
    text = real.read_bytes().decode(encoding)
    assert real.read_bytes().startswith("# Mine\r\nNo end\r\n".encode(encoding)) and text.endswith("\nBelow")
    assert "with bun" in text and text.count("\n") == text.count("\r\n")
    assert file.is_symlink() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<!-- /dreamfold:published -->", "", "markers"),
        ("### Tooling", "<!-- dreamfold:published -->", "markers"),
        (f"- {PNPM}", f"<<<<<<< HEAD\n- {PNPM}\n=======\n>>>>>>> other", "merge conflict"),
        ("never npm", "or npm", "never had"),
        ("Floats round.", "Floats round, and tax law says so.", "never had"),
        ("### Tooling\n", "### Tooling\n\nAsk Kim first.\n", "never had"),
    ],
)
def test_damage_and_other_peoples_lines_are_not_overwritten(shop, rules, file, old, new, message):
    shop.say("publish")
    clean = file.read_text()
    file.write_text(edited := clean.replace(old, new))
    result = shop.machine.run("publish")
    assert result.code and message in result.err and file.read_text() == edited
    assert "AGENTS.md" in shop.say("status")
    shop.say("import", ".")
    assert len(shop.machine.entries()) == 2
    if message != "markers":
        shop.say("publish", "--force")
        assert file.read_text() == clean


PIECES = ["@a.md", "\\", "`", "```", "# ", "---", "=", "- ", "1. ", "> ", "<h2>", "*", " ", "x", "\n", "\n\n"]
TEXTS = st.lists(st.sampled_from([*PIECES, "<!-- /dreamfold:published -->"]), max_size=8).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_text_cannot_forge_a_marker_a_heading_or_an_import(text, why, steps):
    line = item(f"{text} x", why, steps)
    tokens = MarkdownIt().parse(f"{line}\n\n### Next\n")
    assert [token.type for token in tokens].count("heading_open") == 1 and "<!-- /dreamfold" not in line
    inline = [child for token in tokens for child in token.children or ()]
    assert not any(child.type == "html_inline" for child in inline)
    assert not any(re.search(r"(?:^|\s)@\w", child.content) for child in inline if child.type == "text")


def test_a_formatter_does_not_put_the_block_behind(shop, rules, file):
    text = "Never edit *generated* files under src/**/__gen__/*.ts or @acme/ui, as <name> says at 2 * 3."
    shop.record({"text": text, "kind": "rule"}, {"text": "To release:", "kind": "rule", "steps": STEPS})
    shop.say("publish")
    subprocess.run([program("prettier"), "-w", "--prose-wrap=always", "--print-width=30", file], check=True)
    assert not is_behind(shop) and not re.search("generated|release|Outdated", hook(shop))
    wrapped = file.read_text()
    shop.record({"text": "Lint with biome.", "kind": "rule", "topic": "Tooling"})
    shop.say("publish")
    assert file.read_text().replace("- Lint with biome.\n", "") == wrapped


def test_hooks_skip_what_the_runtime_has_loaded(shop, rules, file):
    write_overview(shop, {"Prices are whole cents.": rules[1]})
    shop.write("CLAUDE.md", "Be brief.\n")
    shop.write("../../user/.claude/settings.json", "{}")
    assert "Claude Code does not load" in shop.machine.run("publish").err
    assert not re.search("pnpm|cents|Outdated", hook(shop) + hook(shop, "prompt", prompt="install with pnpm"))
    assert all(PNPM in hook(shop, runtime=name) for name in ("claude", "gemini"))
    assert PNPM in hook(shop, "before-tool", tool_name="Bash", tool_input={"command": "npm install"})
    shop.write("CLAUDE.md", "@AGENTS.md\n")
    assert "Claude Code" not in shop.machine.run("publish").err and PNPM not in hook(shop, runtime="claude")
    file.write_text("Filler.\n" * 5000 + file.read_text())
    assert "32 KiB" in shop.machine.run("publish").err and PNPM in hook(shop)


def test_a_brief_corrects_a_block_that_is_behind(shop, rules, file, settle):
    shop.say("publish")
    file.write_text(file.read_text().replace("### Tooling\n\n", "### Tooling\n\n- Ask Kim first.\n"))
    shop.machine.remember("Install packages with bun.", kind="rule", supersedes=rules[0])
    shop.say("forget", rules[1])
    settle()
    told = hook(shop)
    assert "with bun" in told and f"Outdated: {PNPM}" in told
    assert f"Outdated: In `billing/**`: {CENTS}" in told and "Kim" not in told


def test_status_and_purge_know_any_published_file(shop, rules, tmp_path):
    file = tmp_path / "NOTES.md"
    memory = Memory(shop.machine.root, project="shop")
    assert memory.publish(file, check=True)["behind"] and not file.exists()
    assert memory.publish(file)["changed"] and "behind" not in shop.say("status")
    remains = shop.machine.json("forget", rules[0], "--purge")["remains"]
    assert [one["place"] for one in remains if "dreamfold publish" in str(one)] == [str(file)]
    assert f"{file} is behind" in shop.say("status")
    memory.publish(file)
    assert "pnpm" not in file.read_text() and "behind" not in shop.say("status")


def test_a_running_session_hears_that_a_sync_retired_a_published_rule(shop, rules, remote, tmp_path):
    shop.machine.init("--remote", remote)
    shop.machine.sync()
    shop.home.configure(background=False)
    shop.say("publish")
    hook(shop, session_id="one")
    other = Machine(tmp_path / "other").init("--remote", remote)
    other.json("forget", rules[0])
    other.sync()
    shop.machine.sync()
    assert f"Outdated: {PNPM}" in hook(shop, "prompt", session_id="one", prompt="go on")


def test_personal_notes_are_published_only_if_the_person_pins_them(shop, file):
    shop.write(".gitignore", "scratch.md\n")
    for name, text in {
        "../../user/.claude/CLAUDE.md": "Always address me as Captain.",
        "scratch.md": "Never run my slow benchmark.",
        "CLAUDE.md": "Always sort imports.",
    }.items():
        shop.write(name, f"- {text}\n")
        shop.say("import", name, "--project", "shop")
    paths = {"fixtures": f"{Path.home()}/data", "certificates": "/Users/kim/tls", "routes": "app/home/v1/a"}
    shop.record(*({"text": f"Keep {name} in {path}.", "kind": "rule"} for name, path in paths.items()))
    shop.machine.dream()
    (captain,) = (one["id"] for one in shop.machine.entries() if "Captain" in one["text"])
    write_overview(shop, {"The user is addressed as Captain.": captain})
    said = shop.say("publish")
    assert "2 from a personal file" in said and "2 with a path in a home folder" in said
    assert re.findall("(?m)^- (.*)", file.read_text()) == [
        "Always sort imports.",
        "Keep routes in app/home/v1/a.",
    ]
    (shop.folder / "scratch.md").unlink()  # As in another machine's checkout.
    assert not is_behind(shop)
    shop.say("edit", captain, "--pin")
    shop.say("publish")
    assert "address me as Captain" in file.read_text()


def test_a_running_session_is_given_what_was_published_after_its_start(shop, rules):
    shop.say("publish")
    hook(shop, session_id="one")
    shop.record({"text": "Lint the storefront with biome.", "kind": "rule", "cues": ["lint storefront"]})
    shop.say("publish")
    ask = {"prompt": "Lint the storefront, and install packages with pnpm."}
    told = hook(shop, "prompt", session_id="one", **ask)
    assert "biome" in told and PNPM not in told
    assert "biome" in hook(shop, session_id="one", source="compact")
    assert "biome" not in hook(shop, session_id="two") + hook(shop, "prompt", session_id="two", **ask)


def test_a_rule_with_a_new_reason_is_given_and_not_withdrawn(shop, rules):
    shop.say("publish")
    shop.say("edit", rules[0], "--why", "The lock file is pnpm's.")
    told = hook(shop)
    assert "lock file" in told and "Outdated" not in told


@pytest.mark.parametrize("change", ["purge", "forget", "edit", "topic", "combine", "overview"])
def test_another_machine_can_publish_again_after_any_change(shop, rules, file, remote, tmp_path, change):
    machine, text = shop.machine, "To release @acme/ui as <name>, tag it"
    rule = {"text": text, "kind": "rule", "why": "CI builds tags.", "steps": STEPS, "topic": "Releases"}
    key, twin = (one[:8] for one in shop.record(rule, {"text": "Sign every release.", "kind": "rule"}))
    machine.init("--remote", remote)
    machine.dream()
    sheet = machine.json("worksheet")["id"]
    answer = {"worksheet": sheet, "overview": [{"text": "A release is tagged.", "entries": [key]}]}
    machine.json("worksheet", "--answer", json.dumps(answer))
    shop.say("publish")
    if change in ("combine", "overview"):
        shop.record("The shop sells tea, and each release is tagged and signed.")
        machine.dream()
        combined = {"entries": [key, twin], "text": f"{text}. Sign every release.", "why": "CI builds tags."}
        parts = {"combine": [combined], "overview": [{"text": "CI builds tags.", "entries": [key]}]}
        answer = {"worksheet": machine.json("worksheet")["id"], change: parts[change]}
        assert machine.json("worksheet", "--answer", json.dumps(answer))["refused"] == []
    else:
        options = {"purge": ["--purge"], "edit": ["To release, push."], "topic": ["--topic", "Shipping"]}
        machine.json("edit" if change in ("edit", "topic") else "forget", key, *options.get(change, ()))
    machine.sync()
    other = Machine(tmp_path / "other").init("--remote", remote)
    if change == "purge":
        assert "Outdated: To release" in hook(shop)
    assert other.json("publish")["changed"] and not is_behind(shop)
