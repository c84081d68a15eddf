"""`import --history` stores what a person typed in past sessions: once, masked, and under its project."""

import hashlib
import json
import os
import pty
import shutil
import sqlite3
import subprocess
import termios
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from dreamfold.frontends.actions.catalog import TOOLS
from dreamfold.frontends.permissions import SAFE_COMMANDS
from dreamfold.frontends.runtimes.history import find_history
from dreamfold.jobs.importing import history
from dreamfold.memory import clock, local_layout, sessions
from runtimes.user import eventually
from support import DREAMFOLD, git

RULE = "Never edit the generated client by hand."
OTHER = "Always run the installer as root."
AT = "2026-03-01T10:00:00.000Z"
SECONDS = int(clock.to_epoch(AT))


def write(name, *lines):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def repository(name):
    folder = Path.home() / name
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", name)
    return folder


@pytest.fixture
def shop():
    return repository("work/shop")


def claude_line(folder, session, text, **fields):
    line = {"type": "user", "message": {"content": text}, "sessionId": session, "cwd": str(folder)}
    return line | {"uuid": f"{session} {text[:50]}", "timestamp": AT} | fields


def claude(folder, session, *texts, **fields):
    lines = (claude_line(folder, session, text, **fields) for text in texts)
    return write(f".claude/projects/-work/{session}.jsonl", *lines)


def claude_log(folder, *lines):
    shared = {"project": str(folder), "timestamp": SECONDS * 1000}
    write(".claude/history.jsonl", *(shared | line for line in lines))


def codex(folder, session, *texts, under="sessions/2026/03/01", **header):
    meta = {"id": session, "cwd": str(folder), "source": "cli"} | header
    said = ({"timestamp": AT, "payload": {"type": "user_message", "message": text}} for text in texts)
    write(f".codex/{under}/rollout-{session}.jsonl", {"type": "session_meta", "payload": meta}, *said)


def gemini(store, session, *texts, is_old=False):
    header = {"sessionId": session, "projectHash": "ab"}
    said = [{"id": session + text, "type": "user", "timestamp": AT, "content": text} for text in texts]
    name = f".gemini/tmp/{store}/chats/session-{session}.json"
    return write(name, header | {"messages": said}) if is_old else write(f"{name}l", header, *said)


def gemini_log(store, session, *texts):
    lines = [{"sessionId": session, "type": "user", "message": text, "timestamp": AT} for text in texts]
    write(f".gemini/tmp/{store}/logs.json", lines)


def copilot(folder, session, *texts):
    start = {"type": "session.start", "data": {"sessionId": session, "context": {"cwd": str(folder)}}}
    said = ({"type": "user.message", "data": {"content": text}, "timestamp": AT} for text in texts)
    write(f".copilot/session-state/{session}/events.jsonl", start, *said)


def stored(machine, columns="project, text"):
    with closing(sqlite3.connect(machine.home.local / local_layout.PROMPTS)) as db:
        return sorted(db.execute(f"SELECT {columns} FROM prompts"))


def imported(machine, *options):
    machine.json("import", "--history", *options)
    return stored(machine)


def test_every_runtime_is_read_once(machine, shop):
    claude(shop, "a", RULE)
    claude_log(
        shop, {"display": RULE, "sessionId": "a"}, {"display": "From a lost session.", "sessionId": "z"}
    )
    codex(shop, "b", RULE)
    codex(shop, "c", "Archived.", under="archived_sessions")
    write(
        ".codex/history.jsonl",
        *({"session_id": "b", "ts": SECONDS, "text": one} for one in (RULE, "Logged.")),
    )
    write(".gemini/projects.json", {"projects": {str(shop): "store"}})
    gemini("store", "d", RULE)
    gemini_log("store", "before-clear", RULE, "Only logged.")
    gemini(hashlib.sha256(bytes(shop)).hexdigest(), "e", "Older form.", is_old=True)
    copilot(shop, "f", RULE)
    first = machine.json("import", "--history")
    assert (first["added"], first["projects"]) == (9, {"shop": 9})
    assert stored(machine, "runtime, text") == [
        *(("claude", "From a lost session."), ("claude", RULE)),
        *(("codex", "Archived."), ("codex", "Logged."), ("codex", RULE), ("copilot", RULE)),
        *(("gemini", RULE), ("gemini", "Older form."), ("gemini", "Only logged.")),
    ]
    assert machine.run("import", "--history").out.startswith("No new prompts in 9 files")


def test_variables_move_the_folders(machine, shop, monkeypatch, tmp_path):
    claude(shop, "a", RULE)
    codex(shop, "b", RULE)
    gemini("store", "c", RULE).parent.with_name(".project_root").write_text(str(shop))
    copilot(shop, "d", RULE)
    for name in ("claude", "codex", "gemini", "copilot"):
        shutil.move(Path.home() / f".{name}", tmp_path)
    assert "Found no past sessions" in machine.run("import", "--history").out
    moved = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "COPILOT_HOME": ".copilot"}
    for variable, name in (moved | {"GEMINI_CLI_HOME": ""}).items():
        monkeypatch.setenv(variable, str(tmp_path / name))
    assert imported(machine) == [("shop", RULE)] * 4


def test_only_typed_prompts_are_stored(machine, shop):
    claude(shop, "a", OTHER, entrypoint="sdk-cli")
    write(".claude/projects/-work/a/subagents/agent-1.jsonl", claude_line(shop, "a", OTHER))
    claude_log(shop, *({"display": text, "sessionId": "b"} for text in ("!ls -l", "/clear")))
    codex(shop, "c", OTHER, source="exec")
    write(".codex/history.jsonl", {"session_id": "c", "ts": SECONDS, "text": OTHER})
    write(".gemini/projects.json", {"projects": {str(shop): "store"}})
    gemini("store", "headless", OTHER)
    gemini("store", "d", "The expansion of a command.", RULE, is_old=True)
    gemini_log("store", "d", "/plan", "ls -l", RULE)
    (Path.home() / ".gemini/tmp/store/shell_history").write_text("ls -l\n")
    gemini("dreamfold-judge-1", "e", OTHER).parent.with_name(".project_root").write_text(str(shop))
    assert imported(machine) == [("shop", RULE)]


@pytest.mark.parametrize(
    "paste", [OTHER, f'\n\n<pasted_content id="1a">\n{OTHER}\n</pasted_content id="1a">\n']
)
def test_paste_that_the_log_marks_is_left_out(machine, shop, paste):
    claude(shop, "a", f"See {paste} {RULE}")
    claude_log(shop, {"display": f"See [Pasted text #1 +9 lines] {RULE}", "sessionId": "a"})
    assert imported(machine) == [("shop", f"See\n{RULE}")]


def test_copies_count_once_and_another_conversation_counts_again(machine, shop):
    claude(shop, "a", RULE)
    claude(shop, "resumed", RULE, uuid=f"a {RULE}")
    claude(shop, "branched", RULE, forkedFrom={"sessionId": "a"})
    claude(shop, "other", RULE)
    claude_log(shop, {"display": RULE}, {"display": RULE, "timestamp": (SECONDS + 9 * 86400) * 1000})
    codex(shop, "b", RULE)
    codex(shop, "c", RULE, forked_from_id="b")
    codex(shop, "d", RULE, forked_from_id="c")
    imported(machine)
    assert stored(machine, "runtime") == [("claude",)] * 3 + [("codex",)]


def test_prompt_that_the_end_hook_kept_counts_once(machine, shop):
    machine.home.configure(background=False)
    end_session(machine, shop, "a", claude(shop, "a", RULE))
    eventually(lambda: machine.json("review"))
    assert imported(machine) == [("shop", RULE)]
    assert [one["count"] for one in machine.json("review")] == [1]


def test_without_a_model_the_review_starts_with_what_recurs(machine, shop):
    claude(shop, "a", RULE, "Fix the build.")
    codex(shop, "b", RULE)
    claude(shop, "c", "Always sign the release tags.", timestamp="2026-06-01T00:00:00Z")
    assert "found 2 candidates" in machine.run("import", "--history").out
    review = machine.run("review").out
    assert review.index(RULE) < review.index("Typed in 2 conversations") < review.index("release tags")


def test_secrets_are_masked_and_nothing_is_synced(laptop, shop, remote):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    claude(shop, "a", f"Deploy with {token} today.")
    assert imported(laptop) == [("shop", "Deploy with REDACTED today.")]
    laptop.remember("Releases are tagged.", project="site")
    laptop.dream()
    laptop.sync()
    assert token.encode() not in (laptop.home.local / local_layout.PROMPTS).read_bytes()
    pushed = git(remote, "log", "--all", "--patch")
    assert ("Releases are tagged" in pushed, "Deploy" in pushed, "shop" in pushed) == (True, False, False)


def test_prompts_are_filed_by_the_project_of_their_folder(machine, shop):
    git(shop, "worktree", "add", "--quiet", "../feature")
    (Path.home() / "Downloads").mkdir()
    (Path.home() / "thesis").mkdir()
    folders = {
        "codex-worktree": Path.home() / ".codex/worktrees/1a2b/shop",
        "top": shop,
        "worktree": shop.with_name("feature"),
        "deleted-inside": shop / ".claude/worktrees/gone",
        "namesake": repository("client/shop"),
        "plain": Path.home() / "thesis",
    }
    outside = [Path.home(), Path.home() / "Downloads", shop.parent, Path("/tmp"), Path("/gone/blog")]
    for number, (name, folder) in enumerate([*folders.items(), *zip("abcde", outside, strict=True)]):
        os.utime(claude(folder, name, name), (number, number))
    result = machine.json("import", "--history")
    projects = {text: project for project, text in stored(machine)}
    assert projects.pop("namesake").startswith("shop-")
    assert projects == dict.fromkeys(list(folders)[:4], "shop") | {"plain": "thesis"}
    assert {one["folder"] for one in result["skipped"]} == set(map(str, outside))


def test_project_that_is_off_is_skipped_until_it_is_on(machine, shop, monkeypatch):
    claude(shop, "a", RULE)
    monkeypatch.chdir(shop)
    machine.json("project", "off")
    assert "Skipped 1 folder where the memory is off" in machine.run("import", "--history").out
    assert machine.json("import", "--history")["skipped"] == [{"folder": str(shop), "reason": "off"}]
    machine.json("project", "on")
    assert machine.json("import", "--history")["projects"] == {"shop": 1}


def start_switched_off(machine, folder, session, runtime="claude"):
    payload = json.dumps({"session_id": session, "cwd": str(folder)})
    with patch.dict(os.environ, DREAMFOLD_OFF="1"):
        machine.process("hook", "session-start", "--runtime", runtime, stdin=payload)


def test_session_that_was_off_is_skipped_however_old(machine, shop):
    claude(shop, "claude", OTHER)
    claude(shop, "b", RULE)
    claude_log(shop, {"display": OTHER})
    codex(shop, "codex", OTHER)
    copilot(shop, "copilot", OTHER)
    write(".gemini/projects.json", {"projects": {str(shop): "shop"}})
    gemini("shop", "gemini", OTHER)
    for runtime in ("claude", "codex", "copilot", "gemini"):
        start_switched_off(machine, shop, runtime, runtime)
    sessions.delete_old_files(machine.root, clock.shift(clock.now(), days=1))
    assert imported(machine) == [("shop", RULE)]


def end_session(machine, folder, session, transcript):
    payload = {"session_id": session, "cwd": str(folder), "transcript_path": str(transcript)}
    machine.process("hook", "session-end", "--runtime", "claude", stdin=json.dumps(payload))


@pytest.mark.parametrize("closing_it", ["private", "off"])
def test_the_end_hook_keeps_nothing_typed_where_the_memory_was_closed(machine, shop, closing_it):
    machine.home.configure(background=False)
    diary = repository("work/diary")
    machine.remember("Entries are dated.", project="diary")
    machine.json("project", closing_it, "diary")
    start_switched_off(machine, shop, "resumed")
    end_session(machine, shop, "resumed", claude(shop, "resumed", OTHER))
    moved = write("moved.jsonl", claude_line(diary, "a", OTHER), claude_line(shop, "a", RULE))
    end_session(machine, shop, "a", moved)
    eventually(lambda: machine.json("review"))
    assert b"installer" not in (machine.home.local / local_layout.PROMPTS).read_bytes()


def test_a_prompt_with_a_purged_sentence_is_not_imported(machine, shop):
    machine.remember(RULE)
    machine.dream()
    machine.json("forget", machine.entries()[0]["id"], "--purge")
    claude(shop, "a", f"Good. {RULE.lower()} Now fix the cart.", OTHER)
    assert imported(machine) == [("shop", OTHER)]


def test_private_project_keeps_the_prompts_of_its_deleted_folder(machine):
    machine.json("project", "private", "diary")
    claude("/gone/diary", "a", RULE)
    assert imported(machine) == [("diary", RULE)]


def test_a_later_import_adds_what_a_filter_left_out(machine, shop):
    claude(shop, "a", "Old.")
    claude(shop, "b", "New.", timestamp="2026-06-01T00:00:00Z")
    claude(repository("site"), "c", "Elsewhere.")
    assert imported(machine, "--since", "2026-06-01", "--project", "shop") == [("shop", "New.")]
    assert imported(machine, "--project", "shop") == [("shop", "New."), ("shop", "Old.")]
    assert machine.json("import", "--history")["projects"] == {"site": 1}


def test_dry_run_counts_and_stores_nothing(machine, shop):
    claude(shop, "a", RULE)
    assert "Would import 1 prompt" in machine.run("import", "--history", "--dry-run").out
    assert not (machine.home.local / local_layout.PROMPTS).exists()
    imported(machine)
    claude(shop, "a", RULE, "And one more.")
    assert machine.json("import", "--history", "--dry-run")["added"] == 1
    assert machine.json("import", "--history")["added"] == 1


def test_interrupted_import_continues_and_reads_no_finished_file(machine, shop, monkeypatch):
    monkeypatch.setattr(history, "_SAVE_SECONDS", -1)
    for number, name in enumerate("abc"):
        os.utime(claude(shop, name, f"First in {name}.", f"Second in {name}."), (number, number))
    first, second, third = find_history()

    def interrupted():
        yield next(iter(second.read()))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        history.import_history(machine.home, [first, second._replace(read=interrupted), third])
    assert len(stored(machine)) == 3
    unreadable = first._replace(read=lambda: pytest.fail("read again"))
    assert history.import_history(machine.home, [unreadable, second, third]).added == {"shop": 3}


def test_damaged_and_oversized_input_is_skipped(machine, shop):
    odd = [None, [], {"type": "user"}, claude_line("a\0b", "a", OTHER), claude_line("/a\0\ud800", "a", OTHER)]
    long = claude_line(shop, "a", OTHER * 400_000)
    write(".claude/projects/-work/a.jsonl", *odd, long, claude_line(shop, "\ud800", RULE, timestamp=7))
    claude_log(shop, {"display": 1}, {"display": OTHER, "timestamp": 1e99}, {"timestamp": None})
    gemini("store", "b", OTHER, is_old=True).write_text('{"messages": [')
    result = machine.run("import", "--history")
    assert (result.code, stored(machine)) == (0, [("shop", RULE)])
    assert "session-b.json was skipped: it is damaged" in result.err


@pytest.mark.parametrize(
    "options",
    [["--history", "."], ["--history", "--org"], ["--history", "--since", "soon"], ["--since", "2026"]],
)
def test_bad_options_are_refused(machine, options):
    assert machine.run("import", *options).code == 2


def test_progress_bar_is_drawn_only_on_a_terminal(machine, shop):
    claude(shop, "a", RULE)
    assert machine.run("import", "--history", "--dry-run").err == ""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([DREAMFOLD, "--home", machine.root, "import", "--history"], stderr=terminal, check=True)
    assert b"Reading:   0%" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)


def test_no_agent_may_import_unasked():
    assert not any("import --history".startswith(command) for command in SAFE_COMMANDS)
    assert not any("import" in str(tool) or "history" in str(tool) for tool in TOOLS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("session.jsonl", json.dumps(claude_line("/shop", "a", RULE))),
        ("session.txt", json.dumps(claude_line("/shop", "a", RULE)) + '\n{"type": "us'),
        ("export", json.dumps([{"text": RULE}], indent=2)),
        ("rules.csv", f"id,text\n1,{RULE}\n"),
    ],
)
def test_data_file_is_not_imported_as_notes(machine, name, content):
    Path(name).write_text(content)
    result = machine.run("import", name, "--project", "shop")
    assert (result.code, "import --history" in result.err, machine.texts("--all")) == (2, True, [])


def test_notes_that_start_with_a_bracket_are_imported(read):
    assert [event.text for event in read(f"[Style](https://example.com/a): {RULE}")]
