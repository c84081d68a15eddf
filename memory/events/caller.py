"""Identifies who is calling, and from where. Each frontend builds one `Caller` and passes it to the jobs."""

import os
from pathlib import Path
from typing import NamedTuple

from ..errors import DreamfoldError
from ..home import Home
from ..layout import Layer
from ..projects.checkout import find_checkout, head_of
from ..projects.detect import detect_project
from ..projects.names import choose_project
from ..projects.off import is_off
from ..projects.refs import SET_DEFAULT_BRANCH, Head
from ..ranks import AGENT, PERSON
from ..remedies import Hint, Remedy
from ..runtimes import HUMAN, detect_agent, detect_session

# How a call arrives.
IN_PERSON = "in person"  # from someone's own terminal, or the page
RUNTIME = "runtime"  # from an agent's shell, hook or MCP client
SCRIPT = "script"  # from any other program


class Caller(NamedTuple):
    project: Layer
    agent: str
    session: str = ""
    machine: str = ""
    branch: str = ""
    """Empty on the default branch."""
    commit: str = ""
    base: str = ""
    """On a branch, the commits whose history is not its own work, separated by spaces."""
    worktree: str = ""
    rank: str = AGENT
    """The rank of its decisions: a person's, unless an agent is named or detected."""
    via: str = SCRIPT
    folder: str = ""
    names_project: bool = False
    """The project was given explicitly, not detected from the folder."""
    warnings: tuple[str, ...] = ()
    """Warnings for the frontend to show, such as that the project's name looks mistyped."""

    @property
    def author_rank(self) -> str:
        """The rank of what it records. A script gets an agent's rank, since the real author is unknown."""
        return self.rank if self.via == IN_PERSON else AGENT

    @property
    def layers(self) -> list[Layer]:
        """The layers that it reads: its project and the org."""
        return [self.project, None]


def identify(
    home: Home,
    *,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    folder: str | os.PathLike[str] | None = None,
    via: str = "",
    claim: bool = False,
) -> Caller:
    """Build the caller. Anything not given is detected from the environment and the working directory.

    Callers that record pass `claim`, which permanently binds the folder's repository to its project.
    """
    place, detected = Path(folder or Path.cwd()), detect_agent()
    via = via or (RUNTIME if detected != HUMAN else IN_PERSON if _has_terminal() else SCRIPT)
    agent = agent or (HUMAN if via == IN_PERSON else detected)
    warnings: list[str] = []
    own = detect_project(home.require(), place, claim=claim and not project)
    chosen = choose_project(home, project, warnings) if project else own
    # Use the folder's branch only if the folder belongs to the chosen project.
    checkout = find_checkout(Path(os.path.realpath(place))) if chosen and chosen == own else None
    head = head_of(checkout) if checkout else Head()
    refs = checkout.refs() if checkout and head.branch else None
    if refs and head.branch == "develop" and not refs.has_chosen_default:
        warnings.append(
            f"develop is not the default branch, so its entries are not checked and replace nothing; "
            f"`{SET_DEFAULT_BRANCH}` says whether work is merged into develop or {refs.default_branch()}"
        )
    if claim and project and head.branch:
        detect_project(home, place, claim=True)  # The dream needs this checkout to follow the branch.
    return Caller(
        project=chosen,
        agent=agent,
        session=session or detect_session() or "",
        machine=home.settings.machine,
        branch=head.branch,
        commit=head.commit,
        base=" ".join(refs.base(head)) if refs else "",
        worktree=refs.worktree if refs else "",
        rank=PERSON if agent == HUMAN and via != RUNTIME else AGENT,
        via=via,
        folder=str(place),
        names_project=bool(project),
        warnings=tuple(warnings),
    )


def in_person(home: Home, project: Layer = None) -> Caller:
    """Return the caller for the web page, which is a person and has no working directory."""
    return Caller(project, HUMAN, machine=home.settings.machine, rank=PERSON, via=IN_PERSON)


def require_on(home: Home, caller: Caller) -> None:
    """Raise an error if an agent calls where the memory is switched off. A person may still call."""
    session = detect_session() or caller.session  # An agent may name any session, so prefer the runtime's.
    if caller.rank != PERSON and caller.folder and is_off(home, caller.folder, session):
        raise DreamfoldError(
            "the memory is switched off here, so nothing is recorded or recalled",
            Hint("go on without it; the user can switch it on with ", Remedy("projects", "project on")),
        )


def _has_terminal() -> bool:
    # A person may pipe a batch in or the result out, but seldom redirects all three streams.
    return any(map(os.isatty, (0, 1, 2)))
