"""A hand-written line keeps all the headings above it, and what an earlier release missed is read again."""

import re

import pytest
from stored.releases import FIRST, RELEASES, run_release, unpack
from support import Machine

OPS = "projects/shop/memory/ops.md"
NESTED = """# Operations

## Staging

### Database

- Port: 5433
- Host: alpha

## Production

### Database

- Port: 5433
- Host: omega
"""
PATHS = [
    ("Host: alpha", "Staging / Database"),
    ("Host: omega", "Production / Database"),
    ("Port: 5433", "Production / Database"),
    ("Port: 5433", "Staging / Database"),
]


def briefed(machine):
    brief = machine.run("brief", "--project", "shop").out
    return sorted(re.findall(r"(?m)^- (.*) \([\d-]+(?:; under (.*))?\) \[", brief))


@pytest.mark.parametrize(
    "content",
    [
        NESTED,
        NESTED.removeprefix("# Operations\n").replace("\n#", "\n"),
        re.sub(r"(?m)^## (.*)", r"\1:\n-----", NESTED),
    ],
    ids=["nested", "several titles", "underlined"],
)
def test_lines_under_headings_of_one_name_are_told_apart(laptop, mini, content):
    laptop.write(OPS, content)
    assert briefed(laptop) == PATHS
    laptop.sync()
    mini.sync()
    assert (briefed(mini), mini.read(OPS)) == (PATHS, content)
    assert mini.dream()["run"] is None


def test_the_first_of_two_equal_lines_is_deleted_and_restored_under_its_own_headings(machine):
    machine.write(OPS, NESTED)
    machine.dream()
    machine.write(OPS, NESTED.replace("- Port: 5433\n", "", 1))
    machine.dream()
    assert briefed(machine) == PATHS[:3]
    machine.json(
        "bring-back", next(one["id"] for one in machine.entries("--all") if one["status"] != "active")
    )
    assert machine.read(OPS) == NESTED.replace("- Port: 5433\n- Host: alpha", "- Host: alpha\n- Port: 5433")


def test_a_path_follows_a_renamed_heading_and_a_moved_line(machine):
    machine.write(OPS, NESTED)
    machine.dream()
    content = NESTED.replace("Production", "Live").replace("- Host: alpha\n", "") + "- Host: alpha\n"
    machine.write(OPS, content)
    machine.dream()
    assert machine.read(OPS) == content
    assert briefed(machine) == [(text, "Live / Database") for text, _ in PATHS[:3]] + PATHS[3:]


def upgraded(commit, tmp_path, content):
    """A home in which a release has read `content`."""
    release, machine = unpack(commit, tmp_path / "release"), Machine(tmp_path / "home")
    assert run_release(release, "--home", machine.root, "init").returncode == 0
    machine.write(OPS, content)
    assert run_release(release, "--home", machine.root, "dream").returncode == 0
    return machine


@pytest.mark.parametrize("commit", RELEASES)
def test_lines_that_a_release_has_read_get_their_paths(tmp_path, commit):
    machine = upgraded(commit, tmp_path, NESTED)
    machine.dream()
    assert (briefed(machine), machine.read(OPS)) == (PATHS, NESTED)


def test_notes_that_the_first_release_ignored_take_effect(tmp_path):
    kept = (
        "- Imports are paused (until 2090-01-04)\n- Use fake timers (paths: `*.ts`)\n- Use make (not just)\n"
    )
    machine = upgraded(FIRST, tmp_path, f"- Deploys are frozen (until 2020-01-04)\n{kept}")
    machine.dream()
    assert sorted((one["text"], one.get("until"), one.get("paths")) for one in machine.entries()) == [
        ("Imports are paused", "2090-01-04T23:59:59Z", None),
        ("Use fake timers", None, ["*.ts"]),
        ("Use make (not just)", None, None),
    ]
    assert machine.read(OPS) == kept and machine.dream()["run"] is None
