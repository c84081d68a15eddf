import json

import pytest
import redis
from dreamfold.fleet import inbox
from dreamfold.fleet.handoffs import read_handoff
from dreamfold.fleet.overview import overview
from dreamfold.fleet.waiting import new_mail
from dreamfold.memory.errors import ConflictError
from support import git

CONTEXT = (
    *("--file", "refund.py // half done", "--decision", "Refunds are ledger rows // a flag"),
    *("--blocker", "Staging is down // a restart", "--next", "Round to cents", "--done", "Tests pass"),
)


@pytest.fixture
def machines(new_crew, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return [new_crew(name).init("--remote", tmp_path / "remote.git") for name in ("laptop", "mini")]


def carry(source, target):
    for machine in (source, target):
        machine.dream()
        machine.sync()


def open_threads(machine):
    return [entry for entry in machine.entries("--kind", "thread") if entry["status"] == "active"]


def test_handoff_carries_its_context_and_becomes_memory(crew):
    offer = crew.do("claude", "handoff", "Finish refunds", "--to", "codex", *CONTEXT)
    assert "rationale: half done" in crew.do("codex", "inbox")[0]["body"]
    assert "- File: refund.py // half done" in crew.attempt("codex", "inbox").out
    [message] = (one for inbox in overview(crew.home)[0].waiting.values() for one in inbox)
    assert read_handoff(message).blockers == [("Staging is down", "a restart")]
    crew.do("codex", "ack", offer["id"])
    assert crew.subjects("claude") == ["TAKEN: Finish refunds"]
    crew.dream()
    assert crew.texts("--kind", "decision") == ["Refunds are ledger rows"]
    assert crew.texts("--kind", "event") == []
    assert "claude handed off: Finish refunds" in crew.texts("--kind", "event", "--all")
    assert open_threads(crew) == []


def test_plain_handoff_invents_no_file(crew):
    assert "none" not in crew.do("claude", "handoff", "Finish refunds", "--to", "codex")["body"]


def test_untaken_handoff_goes_down_the_line_and_then_back(crew):
    crew.do("nova", "register", "--capability", "sql")
    crew.do("cursor", "register")
    line = ["--to", "codex,gemini", "--needs", "sql", "--expires", "1h"]
    offer = crew.do("claude", "handoff", "Tune it", *line)
    with pytest.raises(ConflictError, match="expired"):
        inbox.ack(crew.fleet("codex", hours_later=1.1), [offer["id"]])
    for hours, heir in ((1.1, "gemini"), (2.2, "nova")):
        crew.sweep(hours)
        assert crew.subjects(heir) == ["Tune it"]
    crew.sweep(3.3)
    assert "yours again" in crew.do("claude", "inbox")[0]["body"]
    assert crew.subjects("cursor") == []
    assert sum("claude handed off" in event for event in crew.events()) == 1
    crew.dream()
    assert open_threads(crew) == []


def test_handoff_crosses_machines_whole_and_taking_it_closes_it_everywhere(machines):
    laptop, mini = machines
    sent = laptop.attempt("claude", "handoff", "Finish refunds", "--to", "codex", *CONTEXT)
    assert "dreamfold sync" in sent.out and sent.err == ""
    [offer] = laptop.do("codex", "inbox")
    carry(laptop, mini)
    assert "Finish refunds" in mini.run("brief", "--project", "shop").out
    [thread] = open_threads(mini)
    assert all(
        part in thread["steps"] for part in ("Round to cents", "refund.py", "Staging is", "For: codex")
    )
    assert mini.subjects("gemini") == []
    [arrived] = mini.do("codex", "inbox")
    assert (arrived["id"], arrived["from"], arrived["body"]) == (offer["id"], "claude", offer["body"])
    mini.do("codex", "ack", thread["id"])
    carry(mini, laptop)
    assert open_threads(laptop) == open_threads(mini) == []
    assert "has taken" in laptop.refusal("codex", "ack", offer["id"])
    assert (laptop.subjects("codex"), mini.subjects("codex")) == ([], [])
    assert laptop.subjects("claude") == ["TAKEN: Finish refunds"]


def test_handoff_that_is_taken_at_home_is_withdrawn_on_the_other_machine(machines):
    laptop, mini = machines
    offer = laptop.do("claude", "handoff", "Finish refunds", "--to", "codex")
    carry(laptop, mini)
    assert "came from another machine" in mini.sweep(0)[0]
    assert "Finish refunds" in new_mail(mini.home, "shop", "codex", "one")[1]
    laptop.do("codex", "ack", offer["id"])
    carry(laptop, mini)
    assert mini.subjects("codex") == mini.subjects("claude") == []


def test_handoffs_that_read_alike_all_arrive_even_after_they_expired_at_home(machines):
    laptop, mini = machines
    intents = ["Fix the import of page 1", "Fix the import of page 2", "Fix the import of page 3"]
    offers = [laptop.do("claude:one", "handoff", intent, "--to", "claude") for intent in intents]
    laptop.sweep(12)
    assert "still be taken on another machine" in laptop.do("claude:one", "inbox")[0]["body"]
    laptop.do("claude:one", "ack", offers[0]["id"])
    carry(laptop, mini)
    assert sorted(mini.subjects("claude:two")) == intents[1:]


def test_what_cannot_leave_the_machine_says_so(machines):
    laptop, _ = machines
    message = ["send", "--to", "codex", "--subject", "s", "--body", "b"]
    assert "this machine only" in laptop.attempt("claude", *message).err
    laptop.write("projects/shop/.private", "")
    handoff = laptop.attempt("claude", "handoff", "Finish", "--to", "codex")
    assert "this machine only" in handoff.err and "other machines" not in handoff.out
    laptop.do("codex", "inbox")
    assert laptop.attempt("claude", *message).err == ""


@pytest.mark.parametrize("field", ["For: ../../out", "Id: ../../out/x", "Priority: soon"])
def test_thread_that_was_edited_badly_delivers_nothing(files, field):
    good = {"Id": "msg-1", "From": "claude", "For": "codex", "Priority": "P1", "Intent": "Finish"}
    steps = "\n".join(f"- {line}" for line in (field, *map(": ".join, good.items())))
    files.remember("Handoff: finish (`dreamfold fleet ack msg-1` takes it)", kind="thread", steps=steps)
    files.dream()
    result = files.attempt("codex", "inbox")
    assert "No messages" in result.out and "cannot be delivered" in result.err


@pytest.fixture(params=["git", "server"])
def three(request, new_crew, tmp_path):
    """Three machines that know each other, and a function that syncs them all."""
    git(tmp_path, "init", "--bare", "remote.git")
    crews = [new_crew(name) for name in ("laptop", "Mini", "desktop")]
    for crew in crews:
        if request.param == "git":
            crew.init("--machine", crew.root.name, "--remote", tmp_path / "remote.git")
            crew.remember(f"The {crew.root.name} has a checkout")
        else:
            crew.home.configure(machine=crew.root.name, fleet_url=request.getfixturevalue("server"))
    if request.param == "server":
        redis.Redis.from_url(crews[0].home.settings.fleet_url).flushall()

    def sync():
        for crew in crews if request.param == "git" else ():
            crew.dream()
            crew.sync()
        for crew in crews[:2] if request.param == "git" else ():
            crew.sync()

    for crew in crews:
        crew.do("claude", "register")
    sync()
    return *crews, sync


def brief(crew):
    return crew.run("brief", "--project", "shop").out


def test_handoff_to_a_machine_is_offered_and_accepted_only_there(three):
    laptop, mini, desktop, sync = three
    sent = laptop.attempt(
        "claude:one", "handoff", "Train it", "--to", "claude", "--machine", "mini", *CONTEXT
    )
    assert (sent.code, sent.err) == (0, "")
    sync()
    [offer] = mini.do("claude:two", "inbox")
    assert "- Machine: Mini" in mini.attempt("claude", "show", offer["id"]).out
    for other in (laptop, desktop):
        assert other.subjects("claude:three") == [] and "Train it" not in brief(other)
        assert other.attempt("claude:three", "ack", offer["id"]).code
    assert "for the machine Mini" in laptop.refusal("claude", "reply", offer["id"], "--body", "Mine")
    mini.do("claude:two", "ack", offer["id"])
    assert laptop.attempt("claude", "ack", offer["id"]).code
    sync()
    assert laptop.subjects("claude:one") == ["TAKEN: Train it"]
    assert "Refunds are ledger rows" in brief(laptop)
    assert not any("Train it" in brief(crew) for crew in (laptop, mini, desktop))


def test_untaken_handoff_to_a_machine_goes_to_nobody_elsewhere_and_its_sender_is_told(three):
    laptop, mini, _, sync = three
    laptop.do("lead", "handoff", "Train it", "--to", "codex,gemini", "--machine", "Mini")
    for hours in (4.1, 8.2):
        laptop.sweep(hours)
        assert not any(map(laptop.subjects, ("claude", "codex", "gemini")))
    assert laptop.subjects("lead") == ["EXPIRED: Train it"]
    laptop.sweep(24 * 15)
    sync()
    assert open_threads(laptop) == open_threads(mini) == mini.subjects("codex") == []


def test_unknown_machine_is_reported_with_the_known_ones(three):
    result = three[0].attempt("claude", "handoff", "Train it", "--to", "codex", "--machine", "studio")
    assert '"studio"; the known ones are Mini, desktop, laptop' in result.err


def test_new_machine_is_briefed_on_a_handoff_that_spells_its_name_in_another_case(machines):
    laptop, desktop = machines
    desktop.home.configure(machine="Mac Studio")
    sent = laptop.attempt("claude", "handoff", "Train it", "--to", "codex", "--machine", " mac  studio")
    assert "It reaches mac studio with" in sent.out
    laptop.dream()
    laptop.sync()
    desktop.sync()
    assert "Train it" in brief(desktop)


def test_reply_to_a_handoff_says_that_it_accepts_the_work(crew):
    sent = crew.do("claude", "handoff", "Train it", "--to", "codex")
    assert "the work is yours" in crew.attempt("codex", "reply", sent["id"], "--body", "I have no GPU").err


def test_handoff_to_a_machine_that_cannot_be_reached_is_refused(files):
    files.home.configure(machine="laptop")
    offer = ["handoff", "Train it", "--to", "codex", "--machine"]
    assert "Redis" in files.refusal("claude", *offer, "mini", code=2)
    files.do("claude", *offer, "laptop")
    assert files.subjects("codex") == ["Train it"]


def test_agent_with_an_open_session_is_not_called_absent(machines, tmp_path):
    laptop, _ = machines
    start = json.dumps({"session_id": "one", "cwd": str(tmp_path), "source": "startup"})
    laptop.process("hook", "session-start", "--runtime", "claude", stdin=start)
    message = ["--subject", "s", "--body", "b"]
    assert laptop.attempt("codex", "send", "--to", "claude", *message).err == ""
    assert "not been seen" in laptop.attempt("codex", "send", "--to", "gemini", *message).err
