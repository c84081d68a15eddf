"""The rows of the table: what is timed, against what, and the most that it may take."""

import json
import subprocess
from collections.abc import Callable, Iterator
from itertools import count, cycle
from statistics import mean
from typing import NamedTuple

from .statements import guarded_rules, stream
from .timing import Cost, Job, side_by_side, wait
from .tools import Tools

_QUERIES = [
    "where are invoices stored?",
    "which port does the billing gateway use in staging",
    "why did we pick Kafka",
    "what breaks with duplicated receipts",
    "who is responsible for the fraud dashboard",
]


class Row(NamedTuple):
    job: str
    ours: Cost
    yardstick: str
    theirs: Cost
    most: float
    most_megabytes: float | None = None


def hooks(tools: Tools, rounds: int) -> Iterator[Row]:
    transcript = tools.scratch / "transcript.jsonl"
    turns = [{"type": role, "message": {"role": role, "content": "Hello."}} for role in ("user", "assistant")]
    transcript.write_text("".join(f"{json.dumps(turn)}\n" for turn in turns))

    def hook(name: str, entries: int, expected: str) -> Job:
        home, sessions = tools.home(entries), count()

        def call() -> Cost:
            # A session is told nothing twice, so each call is a new one.
            session = {"session_id": f"bench-{name}-{next(sessions)}", "cwd": str(tools.folder)}
            payload = json.dumps(session | {"transcript_path": str(transcript)})
            return _saying(
                expected, tools.dreamfold(home, "hook", name, "--runtime", "claude", stdin=payload)
            )

        return call

    for entries in (1000, 10_000):
        ours, theirs = side_by_side(
            hook("session-start", entries, "\\n- "),
            lambda: tools.agent_memory("recall", "--project", "api"),
            rounds,
        )
        yield Row(f"start hook, {entries:,} entries", ours, "`agent-memory recall`", theirs, 0.6)
    ours, theirs = side_by_side(hook("stop", 1000, ""), tools.python, rounds)
    yield Row("stop hook, nothing to ask", ours, "`python -c pass`", theirs, 3)
    yield _unguarded_call(tools, rounds)


def _unguarded_call(tools: Tools, rounds: int) -> Row:
    def before(command: str) -> Cost:
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        payload = json.dumps(call | {"session_id": "bench", "cwd": str(tools.folder)})
        return tools.dreamfold(home, "hook", "before-tool", "--runtime", "claude", stdin=payload)

    home = tools.copy(tools.home(1000))
    tools.dreamfold(home, "wrap-up", stdin=json.dumps(guarded_rules()), models=False)
    _saying("deny", before("make wipe-7"))
    ours, theirs = side_by_side(lambda: before("make test"), tools.python, rounds)
    return Row("before-tool hook, 200 pending guards, no match", ours, "`python -c pass`", theirs, 2)


def recording(tools: Tools, rounds: int) -> Iterator[Row]:
    peer, seeds = tools.copy(tools.agent_memory_home()), count(100)

    def capture() -> Cost:
        text = stream(1, seed=next(seeds))[0]["text"]
        return tools.agent_memory(
            "capture", text, "--why", "x", "--agent", "codex", "--project", "api", home=peer
        )

    def remember() -> Cost:
        text = stream(1, seed=next(seeds))[0]["text"]
        return tools.dreamfold(home, "remember", text, "--why", "x", "--agent", "codex", "--project", "api")

    def wrap_up() -> Cost:
        home, items = tools.copy(tools.home(1000)), json.dumps(stream(10, seed=next(seeds), days=1))
        return _saying("similar", tools.dreamfold(home, "wrap-up", "--items", items))

    home = tools.copy(tools.home(1000))
    ours, theirs = side_by_side(remember, capture, rounds)
    yield Row("`remember`", ours, "`agent-memory capture`", theirs, 0.8)
    ours, theirs = side_by_side(wrap_up, capture, rounds)
    yield Row(
        "`wrap-up` of ten, `similar` by meaning", ours, "ten captures", Cost(theirs.milliseconds * 10), 0.4
    )


def searching(tools: Tools, rounds: int) -> Iterator[Row]:
    home, workspace, queries = tools.home(1000), tools.opendream_workspace(), cycle(_QUERIES)
    ours, theirs = side_by_side(
        lambda: tools.dreamfold(home, "search", next(queries), "--project", "api"),
        lambda: tools.opendream("retrieve", workspace, "--query", next(queries)),
        rounds,
    )
    yield Row("`search`, words and meaning", ours, "`opendream retrieve`", theirs, 1.5)
    # A server's start-up is the same however many searches follow, so it drops out of the difference.
    few, many = side_by_side(lambda: _served(tools, 5), lambda: _served(tools, 305), 3)
    each = Cost((many.milliseconds - few.milliseconds) / 300, many.megabytes)
    yield Row(
        "`search` over MCP, 10,000 entries",
        each,
        "`python -c pass`",
        side_by_side(tools.python, tools.python, rounds)[0],
        2,
    )


def dreaming(tools: Tools, rounds: int) -> Iterator[Row]:
    ours, theirs = side_by_side(
        lambda: _first_dream(tools, 1000),
        lambda: tools.opendream("maintain", tools.new_opendream_workspace(dreamed=False)),
        min(rounds, 3),
    )
    yield Row("dream of 1,000 events, models off", ours, "`opendream maintain`", theirs, 0.2)
    home, workspace = tools.home(10_000), tools.opendream_workspace()
    tools.dreamfold(home, "dream")  # The hooks may have left a repository's link to record.
    ours, theirs = side_by_side(
        lambda: _saying("Nothing new", tools.dreamfold(home, "dream")),
        lambda: tools.opendream("maintain", workspace),
        rounds,
    )
    yield Row("dream of nothing, 10,000 entries", ours, "opendream's, at 1,000", theirs, 0.5)


def nights(tools: Tools, rounds: int) -> Iterator[Row]:
    def night(entries: int) -> Cost:
        home = tools.copy(tools.home(entries))
        tools.record(home, stream(50, seed=3, days=1))
        return _saying("50 events", tools.dreamfold(home, "dream"))

    ours, theirs = side_by_side(lambda: night(10_000), lambda: night(1000), min(rounds, 3))
    yield Row("night of 50 events, models on, 10,000 entries", ours, "the same at 1,000", theirs, 1.5, 1000)


def scaling(tools: Tools, rounds: int) -> Iterator[Row]:
    for name, alike in (("events", False), ("look-alikes", True)):
        # The long run is made once, between short ones, so that a change of pace falls on both sides.
        sizes = (10_000, 10_000, 100_000, 10_000, 10_000)
        costs = [_first_dream(tools, number, alike=alike) for number in sizes]
        large = costs.pop(2)
        small = Cost(mean(cost.milliseconds for cost in costs))
        yield Row(f"dream of 100,000 {name}, models off", large, "that of 10,000", small, 11, 1000)


def syncing(tools: Tools, rounds: int) -> Iterator[Row]:
    home, seeds = tools.copy(tools.home(1000)), count(200)
    tools.dreamfold(home, "init", "--remote", tools.new_remote())
    tools.dreamfold(home, "sync")
    peer, other, remote = (
        tools.copy(tools.agent_memory_home()),
        tools.new_folder() / "clone",
        tools.new_remote(),
    )
    tools.agent_memory("enable", "--remote", remote, home=peer)
    tools.agent_memory("push", "--agent", "codex", home=peer)
    tools.agent_memory("clone", remote, "--home", other, home=other)

    def sync() -> Cost:
        tools.record(home, stream(1, seed=next(seeds), days=1))
        tools.dreamfold(home, "dream", models=False)
        return _saying("pushed", tools.dreamfold(home, "sync"))

    def push_and_pull() -> Cost:
        text = stream(1, seed=next(seeds))[0]["text"]
        tools.agent_memory("capture", text, "--why", "x", "--agent", "codex", "--project", "api", home=peer)
        return tools.agent_memory("push", "--agent", "codex", home=peer).then(
            tools.agent_memory("pull", home=other)
        )

    ours, theirs = side_by_side(sync, push_and_pull, rounds)
    yield Row("sync of one change", ours, "agent-memory's push and pull", theirs, 1)


GROUPS: dict[str, Callable[[Tools, int], Iterator[Row]]] = {
    group.__name__: group for group in (hooks, recording, searching, dreaming, nights, scaling, syncing)
}


def _first_dream(tools: Tools, events: int, *, alike: bool = False) -> Cost:
    return tools.dreamfold(tools.new_home(stream(events, alike=alike)), "dream", "--json", models=False)


def _served(tools: Tools, searches: int) -> Cost:
    command, pipe = tools.command(tools.home(10_000), "mcp"), subprocess.PIPE
    server = subprocess.Popen(command, env=tools.env, cwd=tools.folder, stdin=pipe, stdout=pipe, text=True)
    assert server.stdin and server.stdout
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "0"},
    }
    messages: list[dict[str, object]] = [{"id": 0, "method": "initialize", "params": client}]
    messages.append({"method": "notifications/initialized"})
    for number, item in enumerate(stream(searches, seed=4), 1):
        call = {
            "name": "search",
            "arguments": {"query": " ".join(item["text"].split()[1:7]), "project": "api"},
        }
        messages.append({"id": number, "method": "tools/call", "params": call})
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message and json.loads(reply := server.stdout.readline())["result"].get("isError"):
            raise RuntimeError(reply)
    server.stdin.close()
    return wait(server)


def _saying(expected: str, cost: Cost) -> Cost:
    """A job that failed quietly would look fast."""
    if expected not in cost.output:
        raise RuntimeError(f'expected "{expected}" in:\n{cost.output[:2000]}')
    return cost
