"""Our entries go into a runtime's settings and come out again without a trace."""

import json
import tomllib
from pathlib import Path

import pytest
from dreamfold.frontends.permissions import receipt_path, writable_folders
from dreamfold.frontends.setup.catalog import known_runtimes
from dreamfold.frontends.setup.json_file import JsonFile
from dreamfold.frontends.setup.plan import apply_plan, plan_connecting, plan_disconnecting
from dreamfold.memory.home import Home
from hypothesis import given, settings
from hypothesis import strategies as st
from runtimes.user import snapshot, write

OWN_HOOKS = """\
{
    // Mine. Keep // this, and "these": [ marks.
    "hooks": {
        "Stop": [
            {"matcher": "", "hooks": [{"type": "command", "command": "say done"}]} // out loud
        ],
        "SessionStart": []
    },
    "permissions": {"allow": ["Bash(make *)", "Bash(dreamfold search *)"], "deny": []},
    "mcpServers": { /* none yet */ },
    "unknown": {"price": 1.50, "name": "caf\\u00e9 ☕", "url": "https://example.com//x"} /* last */
}
"""
JSON_FILES = {
    "own hooks": OWN_HOOKS,
    "crlf and a mark": "\ufeff" + OWN_HOOKS.replace("\n", "\r\n"),
    "tabs": json.dumps({"theme": "dark", "hooks": {}}, indent="\t"),
    "one line": '{"theme":"dark","hooks":{"Stop":[]},"url":"https://example.com"}',
    "trailing commas": '{\n  "permissions": {"allow": ["Read",],},\n}\n',
    "only a comment": "{\n  // nothing yet\n}\n",
    "cursor": '{\n  "version": 1,\n  "hooks": {"stop": [{"command": "./mine.sh"}]}\n}\n',
    "empty object": "{}",
    "open object": "{\n}\n",
    "blank": "\n",
    "no bytes": "",
}
TOML_FILES = {
    "plain": '# Mine.\nmodel = "o9"  # the good one\n',
    "no last newline": 'model = "o9"',
    "crlf": 'model = "o9"\r\n\r\n[tui]\r\nnotifications = true\r\n',
    "own server": '[mcp_servers.docs]\ncommand = "docs"\n\n# Trusted.\n[projects."/a.b"]\nx = 1\n',
    "own roots": '[sandbox_workspace_write]\nwritable_roots = [\n  "/data",  # big\n]\n\n[tui]\nx = 1\n',
    "roots in a line": "[sandbox_workspace_write]\nwritable_roots = [ '/data' ] # big\n",
    "no roots": "[sandbox_workspace_write]\nwritable_roots = []\n",
    "other key": "[sandbox_workspace_write]\nnetwork_access = true\n\n# Looks.\n[tui]\nx = 1\n",
    "dotted": "sandbox_workspace_write.network_access = true\n",
    "a profile": 'default_permissions = "a"\n\n[permissions.a]\nextends = ":workspace"\n\n[tui]\nx = 1\n',
    "its files": 'default_permissions = "a"\n[permissions.a.filesystem]\n":root" = "read"\n\n[tui]\n',
    "empty table": "[mcp_servers]\n",
    "no bytes": "",
}
JSON_PLACES = (".claude/settings.json", ".claude.json", ".codex/hooks.json", ".gemini/settings.json")
JSON_PLACES += (".cursor/hooks.json", ".cursor/mcp.json", ".cursor/cli-config.json")
JSON_PLACES += (".copilot/hooks/dreamfold.json", ".copilot/mcp-config.json", ".copilot/settings.json")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "the agent's home")


def connect(home):
    return apply_plan(plan_connecting(home, known_runtimes()))


def disconnect(home):
    return apply_plan(plan_disconnecting(home, known_runtimes()))


def read(file):
    return (Path.home() / file).read_bytes().decode()


def stop_commands(file):
    return [
        hook["command"] for group in JsonFile(read(file)).data["hooks"]["Stop"] for hook in group["hooks"]
    ]


def is_inside(text, longer):
    rest = iter(longer)
    return all(character in rest for character in text)


@pytest.mark.parametrize("text", JSON_FILES.values(), ids=JSON_FILES)
def test_json_settings_come_back_byte_for_byte(home, text):
    for place in JSON_PLACES:
        write(place, text)
    before = snapshot()
    assert connect(home).obstacles == []
    for place in JSON_PLACES:
        assert "dreamfold" in read(place)
        assert is_inside(text.strip(), read(place))
    assert connect(home).changes == []
    assert disconnect(home).obstacles == []
    assert snapshot() == before


@pytest.mark.parametrize("text", TOML_FILES.values(), ids=TOML_FILES)
def test_toml_settings_come_back_byte_for_byte(home, text):
    write(".codex/config.toml", text)
    before = snapshot()
    assert connect(home).obstacles == []
    config = tomllib.loads(read(".codex/config.toml"))
    assert set(config["sandbox_workspace_write"]["writable_roots"]) >= set(map(str, writable_folders(home)))
    assert config["mcp_servers"]["dreamfold"]["args"] == ["mcp", "--home", str(home.root), "--no-fleet"]
    assert connect(home).changes == []
    disconnect(home)
    assert snapshot() == before


GAPS = st.sampled_from(["", " ", "\n", "\n  ", "\r\n\t", " // a, }\n", "/* ] */", "\n// b\n\n"])


@st.composite
def containers(draw):
    is_object = draw(st.booleans())
    values = draw(st.lists(st.sampled_from(["1", '"//"', "[]", '{"a": null}']), max_size=3))
    members = [f'"k{n}":{draw(GAPS)}{value}' if is_object else value for n, value in enumerate(values)]
    inside = ",".join(draw(GAPS) + member + draw(GAPS) for member in members)
    inside += ("," if members and draw(st.booleans()) else "") + draw(GAPS)
    return f'{{{draw(GAPS)}"top": {"{" if is_object else "["}{inside}{"}" if is_object else "]"}}}'


@settings(max_examples=400)
@given(containers(), st.booleans())
def test_adding_and_deleting_undo_each_other_in_any_layout(text, first_in_first_out):
    file = JsonFile(text)
    theirs = file.data["top"]
    keys = ["x", "y"] if isinstance(theirs, dict) else [None, None]
    for key in keys:
        file.add(("top",), key, {"ours": [key]})
    assert len(file.data["top"]) == len(theirs) + 2
    for key in keys if first_in_first_out else reversed(keys):
        file.delete(("top", key or (len(theirs) if first_in_first_out else len(file.data["top"]) - 1)))
    assert file.text == text


def test_what_the_user_adds_after_setup_survives_removal(home):
    connect(home)
    claude = json.loads(read(".claude/settings.json"))
    claude["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    claude["permissions"]["allow"].append("Read")
    write(".claude/settings.json", json.dumps(claude | {"theme": "dark"}, indent=2))
    mine = '\n# Mine.\n[hooks.state."/x/hooks.json:stop:0:0"]\ntrusted_hash = "abc"\n'
    write(".codex/config.toml", read(".codex/config.toml") + mine)

    assert connect(home).changes == []
    disconnect(home)

    assert json.loads(read(".claude/settings.json")) == {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
        "permissions": {"allow": ["Read"]},
        "theme": "dark",
    }
    assert read(".codex/config.toml") == mine


def test_moving_to_another_home_updates_each_entry_where_it_stands(home, tmp_path):
    before = snapshot()
    connect(home)
    hooks = json.loads(read(".codex/hooks.json"))
    hooks["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "say done"}]})
    write(".codex/hooks.json", json.dumps(hooks))

    moved = Home(Path.home() / "dreamfold")
    connect(moved)

    ours, theirs = stop_commands(".codex/hooks.json")
    assert (str(moved.root) in ours, theirs) == (True, "say done")
    assert not [path for path, content in snapshot().items() if content and b"s home" in content]
    disconnect(moved)
    assert set(snapshot()) - set(before) == {".codex", ".codex/hooks.json"}


def test_our_entries_are_known_without_the_receipt(home):
    write(".claude/settings.json", '{\n  "theme": "dark"\n}\n')
    connect(home)
    receipt_path().unlink()
    disconnect(home)
    assert read(".claude/settings.json") == '{\n  "theme": "dark"\n}\n'
    assert not [path for path, content in snapshot().items() if content and b"dreamfold" in content]


@pytest.mark.parametrize("text", ['{"hooks": {', "[]", '{"hooks": []}', '{"hooks": null}', '{"a": 1 "b": 2}'])
def test_settings_that_cannot_be_edited_are_named_and_left_alone(home, text):
    path = write(".claude/settings.json", text)
    done = connect(home)
    assert [(obstacle.path, obstacle.is_fault) for obstacle in done.obstacles] == [(path, True)]
    assert read(".claude/settings.json") == text
    assert len(stop_commands(".codex/hooks.json")) == 1


def test_a_file_that_changed_after_planning_is_not_overwritten(home):
    plan = plan_connecting(home, known_runtimes())
    write(".claude.json", '{"written": "meanwhile"}')
    assert [obstacle.message for obstacle in apply_plan(plan).obstacles] == [
        "changed while setup was running"
    ]
    assert read(".claude.json") == '{"written": "meanwhile"}'
    connect(home)
    disconnect(home)
    assert read(".claude.json") == '{"written": "meanwhile"}'


def test_linked_settings_stay_links_with_their_permissions(home):
    kept = write("dotfiles/claude.json", '{"theme": "dark"}')
    kept.chmod(0o640)
    (Path.home() / ".claude").mkdir()
    (link := Path.home() / ".claude/settings.json").symlink_to(kept)
    connect(home)
    assert link.is_symlink()
    assert "dreamfold" in kept.read_text()
    assert kept.stat().st_mode & 0o777 == 0o640
