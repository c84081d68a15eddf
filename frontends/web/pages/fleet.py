"""The fleet: what waits for the person, and one project's agents, messages, reviews and tasks."""

import re
from contextlib import suppress
from urllib.parse import quote, urlencode

from starlette.responses import Response

from ....fleet import inbox, mail, review_state, reviews, tasks
from ....fleet.fleet import Fleet
from ....fleet.handoffs import read_handoff
from ....fleet.message_format import Message
from ....fleet.names import SYSTEM
from ....fleet.overview import project_overview, waiting_for_person
from ....fleet.storage import fleet_name, fleet_projects
from ....memory.runtimes import HUMAN
from .. import wording
from ..notices import Button, Notice
from ..request import Handler, NotFoundError, PageRequest

_SHOWN = 8
_TIME = re.compile(r"\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def show(request: PageRequest) -> Response:
    home, most = request.home, None if request["all"] else _SHOWN
    if not (fleets := {name: Fleet(home, name) for name in fleet_projects(home)}):
        return request.show("fleet.html", fleet=None, most=most)
    yours = waiting_for_person(home)
    if (project := fleet_name(home, request["project"])) not in fleets:
        project = yours[0].project if yours else max(fleets, key=lambda name: _last_change(fleets[name]))
    fleet = project_overview(fleets[project], most_ended=most)
    waiting = [(name, message) for name, messages in fleet.waiting.items() for message in messages]
    return request.show(
        "fleet.html",
        names={name: one.layer() for name, one in fleets.items()},
        fleet=fleet,
        messages=sorted(waiting, key=lambda one: one[1].urgency()),
        titles={task.name: task.title for found in fleet.tasks.values() for task in found},
        yours=yours,
        system=SYSTEM,
        findings=lambda project, review: review_state.findings(fleets[project], review),
        read_handoff=read_handoff,
        split_body=_split_body,
        with_local_times=_with_local_times,
        most=most,
    )


def close_review(request: PageRequest) -> Response:
    fleet = _as_person(request)
    if not reviews.Reviews(fleet).find(request["id"]).is_current:
        return _too_late(request)
    review = reviews.close(fleet, request["id"], request["text"])
    return _done(request, Notice(f"Closed “{review.subject}”. Both agents are told."))


def answer(request: PageRequest) -> Response:
    fleet = _as_person(request)
    message = next((one for one in mail.waiting(fleet, HUMAN) if one.id == request["id"]), None)
    if not message:
        return _too_late(request)
    # The fleet itself passes on a task's question, with the task as its channel.
    if message.sender == SYSTEM:
        budget = int(request["budget"]) if re.fullmatch(r"[0-9]{1,12}", request["budget"]) else 0
        tasks.answer(fleet, message.channel, request["text"], budget=budget)
    else:
        inbox.reply(fleet, message.id, request["text"])
    return _done(request, Notice(f"Answered “{message.subject}”."))


def dismiss(request: PageRequest) -> Response:
    fleet = _as_person(request)
    [message] = inbox.ack(fleet, [request["id"]])
    address = f"/fleet/messages/{quote(message.id, safe='')}/restore?{urlencode({'project': fleet.project})}"
    return _done(request, Notice(f"Dismissed “{message.subject}”.", buttons=[Button("Undo", address, True)]))


def restore(request: PageRequest) -> Response:
    message = inbox.restore(_as_person(request), request["id"])
    return _done(request, Notice(f"“{message.subject}” waits for you again."))


def _as_person(request: PageRequest) -> Fleet:
    if request["project"] not in fleet_projects(request.home):
        raise NotFoundError("there is no such project")
    return Fleet(request.home, request["project"], HUMAN)


def _done(request: PageRequest, notice: Notice) -> Response:
    return request.redirect(request.back("/fleet"), notice)


def _too_late(request: PageRequest) -> Response:
    text = f"That no longer waits for you, so your answer was not sent: “{request['text']}”"
    return _done(request, Notice(text, "warning"))


def _last_change(fleet: Fleet) -> str:
    return "".join(line.get("at", "") for line in fleet.trail(1))


def _split_body(message: Message) -> tuple[str, list[str]]:
    """A message's text, and the lines in which the fleet itself suggests a command."""
    if message.sender != SYSTEM:
        return message.body.strip(), []
    lines = _with_local_times(message.body).splitlines()
    commands = [line for line in lines if "`dreamfold " in line]
    return "\n".join(line for line in lines if line not in commands).strip(), commands


def _with_local_times(text: str) -> str:
    with suppress(ValueError):
        return _TIME.sub(lambda found: wording.moment(found[0]), text)
    return text


ROUTES: dict[str, Handler] = {
    "GET /fleet": show,
    "POST /fleet/reviews/{id}/close": close_review,
    "POST /fleet/messages/{id:path}/answer": answer,
    "POST /fleet/messages/{id:path}/dismiss": dismiss,
    "POST /fleet/messages/{id:path}/restore": restore,
}
