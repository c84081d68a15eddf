"""A run that is killed at any write, or finds the disk full, is completed by the next one."""

import errno
import os
import shutil
import signal
import sys
from itertools import count

import pytest
from dreamfold.memory.files import TEMPORARY_PREFIX
from support import Machine, git
from sync.remotes import FACTS, Clone, delete_line, files_holding, learn, replace, settle

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

PORT = "The dev server listens on port {}."
GIT_WRITES = {"init", "fetch", "fast-import", "push", "update-ref", "gc"}


def commits(event, arguments):
    """Whether this audit event changes what a later run finds."""
    if event == "subprocess.Popen":
        return bool(GIT_WRITES.intersection(arguments[1]))
    return event in ("os.rename", "os.link") or (event == "os.remove" and os.path.exists(arguments[0]))


def needs_space(event, arguments):
    return event == "open" and isinstance(arguments[1], str) and arguments[1] in "xw"


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def interrupted(machine, command, point, is_write, mishap):
    """Run a command in a child, with a mishap at every write from that one on. Says if it came to that."""
    if not (child := os.fork()):
        writes = []

        def watch(event, arguments):
            if is_write(event, arguments):
                writes.append(event)
                if len(writes) > point:
                    mishap()

        try:
            sys.addaudithook(watch)
            result = machine.run(*command)
            is_explained = result.code == 0 or (result.code == 1 and "No space left" in result.err)
            os._exit(int(len(writes) > point) if is_explained else 2)
        finally:
            os._exit(2)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 1, -signal.SIGKILL), f"at write {point} it failed without naming the cause"
    return code != 0


def at_every_write(world, machine, command, outcome, trouble):
    """The outcome must be the same whether or not a first attempt at the command was interrupted."""
    pristine = shutil.copytree(world, world.with_name("pristine"))
    wanted = outcome()
    for point in count():
        shutil.rmtree(world)
        shutil.copytree(pristine, world)
        if not interrupted(machine, command, point, *trouble):
            break
        assert outcome() == wanted, f"after write {point}"
        assert not list(machine.root.glob(f"[!.]*/**/{TEMPORARY_PREFIX}*")), f"after write {point}"
    assert point > 5


def memory_of(machine):
    return machine.entries("--all"), machine.json("review"), machine.curated()


troubles = pytest.mark.parametrize(
    "trouble", [(commits, die), (needs_space, fill_disk)], ids=["killed", "full disk"]
)


@troubles
def test_a_dream(scratch, trouble):
    machine = Machine(scratch / "world" / "home").init()
    thread = learn(machine, "Find out why login is slow.", kind="thread", at="2020-01-01")
    learn(machine, PORT.format(7100), "Billing reads from Redis.", "Use make.", at="2020-01-01")
    machine.remember(PORT.format(7200), at="2020-01-02")
    machine.remember("The login query lacked an index.", closes=thread, at="2020-01-02")
    machine.remember("Picked ruff over flake8 for speed.", kind="decision", project=None)
    delete_line(machine, FACTS, "make")
    replace(machine, FACTS, "Redis", "Valkey")
    machine.write("org-memory/notes.md", "# Notes\n\n- Pin the compiler.\n")

    def outcome():
        machine.dream()
        assert machine.dream()["run"] is None
        return memory_of(machine), sorted(machine.root.glob("**/events/**/*.md"))

    at_every_write(scratch / "world", machine, ["dream"], outcome, trouble)


@troubles
def test_a_sync(scratch, trouble):
    world = scratch / "world"
    git(scratch, "init", "--quiet", "--bare", world / "remote.git")
    laptop, mini = (
        Machine(world / name).init("--remote", world / "remote.git") for name in ("laptop", "mini")
    )
    learn(laptop, PORT.format(7100), "Billing reads from Redis.", "Use make.", at="2020-01-01")
    settle(laptop, mini)
    learn(mini, PORT.format(7200), at="2020-01-02")
    mini.write(FACTS, mini.read(FACTS) + "\n## Mail\n\n<!-- ask first -->\n\n- The mail host is cy.\n")
    mini.sync()
    clone = Clone(world / "remote.git")
    delete_line(clone, FACTS, "make")
    clone.push()
    shutil.rmtree(clone.root)
    learn(laptop, PORT.format(7300), at="2020-01-03")
    replace(laptop, FACTS, "Redis", "Valkey")

    def outcome():
        laptop.sync()
        pushed = git(world / "remote.git", "show", f"HEAD:{FACTS}")
        assert pushed == laptop.read(FACTS)
        return memory_of(laptop)

    at_every_write(world, laptop, ["sync"], outcome, trouble)


def test_a_purge(scratch):
    machine = Machine(scratch / "world" / "home").init()
    machine.write(FACTS, "# Facts\n\n- The buyer is Zanzibar Holdings.\n- Use make.\n")
    learn(machine, "The buyer is Zanzibar Holdings.")
    (entry,) = (entry["id"] for entry in machine.entries() if "Zanzibar" in entry["text"])

    def outcome():
        machine.json("forget", entry, "--purge")
        assert files_holding(machine.root, "Zanzibar") == []
        return machine.curated()

    at_every_write(scratch / "world", machine, ["forget", entry, "--purge"], outcome, (commits, die))


def test_a_recorders_temporary_file_is_cleared_only_once_it_is_abandoned(machine):
    fresh, old = (machine.root / "org-memory/events" / f"{TEMPORARY_PREFIX}{name}" for name in "ab")
    fresh.touch()
    old.touch()
    os.utime(old, (0, 0))
    machine.dream()
    assert (fresh.exists(), old.exists()) == (True, False)
