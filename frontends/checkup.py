"""Every check of `doctor`, for the command and the page."""

from ..jobs.doctor import examine
from ..memory.home import Home
from ..memory.home.health import Finding
from .runtimes.checks import check_connections


def all_findings(home: Home) -> list[Finding]:
    """The home's own checks, and those of the agents and of the fleet's server."""
    return examine(home, {"agents": check_connections, "fleet": check_fleet})


def check_fleet(home: Home) -> list[Finding]:
    from ..fleet.storage.health import check_server

    return [Finding(check.state, "fleet", check.detail, check.remedy) for check in check_server(home)]
