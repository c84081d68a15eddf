"""Collects the checks of `doctor` for the command and the web page, including those of the fleet server."""

from typing import Literal, NamedTuple

from ..fleet.storage import fleet_url
from ..fleet.waiting import unclaimed_notes
from ..jobs.doctor import examine
from ..memory.errors import DreamfoldError
from ..memory.home import Home
from ..memory.home.health import Finding
from .setup.checks import check_connections
from .setup.own_memory import check_own_memories


class ServerCheck(NamedTuple):
    name: Literal["reach", "persistence", "eviction"]
    state: Literal["ok", "warning", "fault"]
    detail: str
    remedy: str = ""


def all_findings(home: Home) -> list[Finding]:
    """Check the home, the agents' connections and the fleet server."""
    return examine(home, {"agents": check_connections, "memory": check_own_memories, "fleet": check_fleet})


def check_fleet(home: Home) -> list[Finding]:
    found = [Finding(check.state, "fleet", check.detail, check.remedy) for check in check_server(home)]
    remedy = "have an agent claim it, or cancel it; `dreamfold fleet status` shows the fleet"
    return found + [
        Finding("warning", "fleet", f"{name}: {note}", remedy) for name, note in unclaimed_notes(home)
    ]


def check_server(home: Home) -> list[ServerCheck]:
    """Check that the fleet server is reachable and will not lose data. Return nothing if there is no server.

    Errors are returned as faults. No message includes the URL, which may contain a password.
    """
    try:
        if not (url := fleet_url(home)):
            return []
        from ..fleet.storage.redis_store import server_info

        facts = server_info(url)
    except DreamfoldError as error:
        return [ServerCheck("reach", "fault", error.message, error.hint)]
    return [ServerCheck("reach", "ok", "the fleet server answers"), _persistence(facts), _eviction(facts)]


def _persistence(facts: dict[str, str]) -> ServerCheck:
    remedy = "set `appendonly yes` in the server's configuration"
    if "aof_enabled" not in facts:
        return ServerCheck(
            "persistence", "warning", "the fleet server does not report its persistence settings", remedy
        )
    if "err" in (facts.get("aof_last_write_status"), facts.get("rdb_last_bgsave_status")):
        detail = "the fleet server could not write to its disk"
        return ServerCheck("persistence", "fault", detail, "see its log, and free space or fix permissions")
    if facts["aof_enabled"] != "1":
        detail = "a crash of the fleet server loses all messages and tasks since its last snapshot, if any"
        return ServerCheck("persistence", "warning", detail, remedy)
    return ServerCheck("persistence", "ok", "the fleet server logs every change to disk")


def _eviction(facts: dict[str, str]) -> ServerCheck:
    remedy = "set `maxmemory-policy noeviction` in the server's configuration"
    if not (policy := facts.get("maxmemory_policy")):
        return ServerCheck(
            "eviction", "warning", "the fleet server does not report its eviction policy", remedy
        )
    # Redis's `volatile` policies are safe: they evict only keys with an expiry, and the fleet sets none.
    if not policy.startswith("allkeys"):
        return ServerCheck("eviction", "ok", "the fleet server never evicts fleet data")
    detail = f"the fleet server drops messages and tasks when it reaches a memory limit ({policy})"
    return ServerCheck("eviction", "warning" if facts.get("maxmemory") == "0" else "fault", detail, remedy)
