"""What must hold at the end of every history."""

from dreamfold.jobs.change import looking
from dreamfold.jobs.report import all_reports
from dreamfold.jobs.sync import sync
from dreamfold.memory.curated.entry_blocks import shows
from dreamfold.memory.curated.locate import EntryLocator
from dreamfold.memory.ledger.entries import LOSS, Entry, wording_of
from dreamfold.memory.ledger.fields import fields_set
from dreamfold.memory.ledger.fold import State
from dreamfold.memory.ledger.records import Forget, Move, Reword
from dreamfold.memory.ledger.run_files import missing_runs
from dreamfold.memory.ranks import PERSON

from .world import FLAGS, MARK, WORD, World, curated, git, marks_in, marks_of, shared, words_in

# For each action of a report that takes words out of the active memory, the field of its line that has them.
_LEAVING = {
    "replaced": "other",
    "merged": "other",
    "reworded": "other",
    "closed": "text",
    "forgotten": "text",
    "moved": "text",
}
_SCOPE = ("paths", "machine", "until")


def check_all(world: World) -> None:
    check_privacy(world)
    _check_convergence(world)
    change = looking(world.homes[0])
    assert missing_runs(change.home, change.runs) is None, "a ledger file is taken to be missing"
    _check_files(world, change.state)
    erased = _check_purges(world, change.state)
    _check_losses(world, change.state, erased)
    _check_people(world, change.state, erased)
    _check_fields(world, change.state, erased)
    _check_reports(world, erased)


def check_privacy(world: World) -> None:
    """No secret and no private word is in any commit of the remote."""
    history = git(world.remote, "log", "--all", "--patch")
    assert "s3cr3t" not in history, "a secret was pushed"
    pushed = world.account.private.intersection(WORD.findall(history))
    assert not pushed, f"the private {pushed} reached the remote"


def _check_convergence(world: World) -> None:
    files, head = shared(world.homes[0]), git(world.remote, "for-each-ref")
    for home in world.each_home():
        synced = sync(home)
        assert (synced.pulled, synced.pushed) == (0, 0), f"a quiet sync still changes things: {synced}"
        differing = {file for file, _ in shared(home).items() ^ files.items()}
        assert not differing, f"{differing} differ on {home.root.name}"
    assert git(world.remote, "for-each-ref") == head, "a quiet sync made a commit"


def _check_files(world: World, state: State) -> None:
    places, files = EntryLocator(state), curated(world.homes[0])
    for file in {*files, *places.files()}:
        found = places.read(file, files.get(file, b"")).found
        shown = sorted(entry.id if entry and shows(block, entry) else block.raw for block, entry in found)
        wanted = sorted(entry.id for entry in places.standing(file))
        assert shown == wanted, f"{file} and the ledger disagree on {set(shown) ^ set(wanted)}"


def _check_purges(world: World, state: State) -> set[str]:
    """No purged word is in a home, or on the remote once its history is restarted. Returns all that went."""
    if not world.account.purged_texts:
        return set()
    world.home = world.homes[0]
    world.sync(restart_history=True)
    paths = (path for home in world.homes for path in home.root.rglob("*") if "git" not in path.parts)
    texts = [f"{path.name} {path.read_text(errors='replace')}" for path in paths if path.is_file()]
    everything = " ".join([*texts, git(world.remote, "log", "--all", "--patch")]).lower()
    # A purge also takes the wordings that other machines gave that entry meanwhile.
    erased = {word for word in world.account.written if word.lower() not in everything}
    left = world.account.purged - set(world.subjects) - world.account.reported_by_a_purge - erased
    assert not left, f"{left} was purged, and is still on a disk or the remote"
    records = (step.record for entry in state.entries.values() if not entry.purged for step in entry.history)
    in_use = set(MARK.findall(str(list(records))))
    marks = (
        mark for mark, (_, words, _) in world.account.marks.items() if words and erased.issuperset(words)
    )
    left = {mark for mark in marks if mark.lower() in everything} - in_use
    assert not left, f"{left} belonged to a purged entry, and is still on a disk or the remote"
    purged = world.account.purged | world.account.purged_texts
    kin = {word for name in purged for word in world.account.lineage(name)}
    for words in world.account.combined * 2:
        is_related = any(kin.intersection(world.account.lineage(word)) for word in words)
        kin |= words if is_related else set()
    return {word for word in erased if not kin.isdisjoint(world.account.lineage(word))} | purged


def _check_losses(world: World, state: State, erased: set[str]) -> None:
    account, shown = world.account, words_in(world.homes[0])
    unfiled = account.events - state.consumed.keys()
    assert not unfiled or account.purged_texts, f"the events {unfiled} were never filed"
    # A replaced statement that is recorded again replaces its successor.
    reverted = WORD.findall(str([new for old, new in account.outdated if old in account.repeated]))
    lost = (account.written - shown - account.removed - erased).difference(reverted)
    assert not lost, f"{lost} vanished, although nobody took them out"
    asked = [entry.text for one in state.questions.values() if one.type == LOSS for entry in one.entries]
    back = (shown & account.removed).difference(WORD.findall(str(asked)))
    back = {word for word in back if not account.is_disputed(word)}
    assert not back, f"{back} came back after a person took them out"


def _check_people(world: World, state: State, erased: set[str]) -> None:
    """No person's entry goes without a person."""
    account = world.account
    ended = WORD.findall(str([entry.text for entry in state.entries.values() if entry.attributes.until]))
    gone = account.personal - words_in(world.homes[0], active=True) - account.retired - erased - set(ended)
    assert not gone, f"a person's {gone} left the active memory without a person"


def _check_fields(world: World, state: State, erased: set[str]) -> None:
    """No value of any field goes unless a person removed it, or its entry ended by someone entitled to."""
    account = world.account
    for mark in sorted(account.marks.keys() - marks_in(world.homes[0]) - account.cleared):
        (name, words, is_persons), value = account.marks[mark], mark.split()[-1]
        had_it = [
            one for one in state.entries.values() if value in str([step.record for step in one.history])
        ]
        is_excused = not erased.isdisjoint(words) or any(
            (value in marks_of(entry) and _has_ended(state, entry, by_a_person=is_persons))
            # A person's concurrent change wins over an agent's value, and of two flags one must win.
            or ((name in FLAGS or not is_persons) and _was_edited(entry, name))
            # Two entries that are called the same get the wider scope.
            or (name in _SCOPE and not is_persons and (entry.status == "merged" or entry.absorbed))
            for entry in had_it
        )
        assert is_excused, f"{mark}, set by {'a person' if is_persons else 'an agent'} on {words}, vanished"


def _has_ended(state: State, entry: Entry, *, by_a_person: bool) -> bool:
    while entry.winner and entry.retired_by != PERSON and (by_a_person or entry.status == "merged"):
        entry = state.entries[entry.winner]
    if entry.status == "closed" and entry.attributes.until:
        return not (by_a_person and entry.has_agents_end_date)
    endings = [step.record for step in entry.history if isinstance(step.record, Move | Forget)]
    is_permitted = not by_a_person or any(record.by == PERSON for record in endings)
    return bool(entry.winner) or (entry.status in ("closed", "forgotten") and is_permitted)


def _was_edited(entry: Entry, name: str) -> bool:
    """Whether a person set this field of the entry; for a flag, whether they cleared it."""
    edits = (one for _, one in entry.history if isinstance(one, Reword) and one.by == PERSON)
    return any(
        name in fields_set(one) and not (name in FLAGS and wording_of(one).fields()[name]) for one in edits
    )


def _check_reports(world: World, erased: set[str]) -> None:
    """Whatever leaves the active memory is in a report."""
    lines = [line for report in all_reports(world.homes[0]) for line in report.lines]
    leaving = [getattr(line, _LEAVING[line.action]) for line in lines if line.action in _LEAVING]
    told = WORD.findall(str([*leaving, *(line.text for line in lines if line.reason == "as closed")]))
    untold = world.account.believed_once - words_in(world.homes[0], active=True) - erased - set(told)
    # An entry that ended on one home while another reworded it is reported in the earlier wording.
    ended = set(WORD.findall(str([line.text for line in lines if line.action == "closed"])))
    untold = {word for word in untold if ended.isdisjoint(world.account.lineage(word))}
    assert not untold, f"{untold} left the active memory, and no report says so"
