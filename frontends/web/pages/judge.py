"""Turning the judge on and off, and testing it."""

from hashlib import sha256
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from starlette.responses import Response

from ....jobs import schedule
from ....jobs.worksheet.backlog import excluded_projects, read_usage
from ....jobs.worksheet.choice import JudgeChoice, checked_choice, current_choice, save_choice
from ....jobs.worksheet.judge import CONTROLS, try_judge
from ....memory import clock
from ....memory.errors import ConflictError, DreamfoldError, InputError
from ....memory.home.settings import Settings
from ....memory.runtimes import JUDGES, RUNTIMES
from ....memory.secrets import mask
from ..notices import Button, Notice, advised, failure
from ..request import Handler, PageRequest
from ..site import Site

_PAGE = "/setup/judge"
_FIELDS = ("judge", "address", "server_model", "agent_model", "reads")

# Undo restores from here and not from a form, since a choice names the variable that has an API key.
_EARLIER: WeakKeyDictionary[Site, JudgeChoice] = WeakKeyDictionary()


def show(request: PageRequest, problem: Notice | None = None) -> Response:
    settings, excluded = request.home.settings, excluded_projects(request.snapshot.change)
    projects = [project for project in request.snapshot.sizes if project]
    usage = read_usage(request.home, clock.now())
    return request.show(
        "judge.html",
        400 if problem else 200,
        settings=settings,
        name=_name(settings.judge),
        form={name: request[name] for name in _FIELDS} if request["reads"] else _as_form(settings),
        seen=_version(settings),
        agents=[RUNTIMES[name] for name in JUDGES],
        usage=usage,
        last_failure=advised("The last call did not work.", "warning", [usage.failure]),
        sent=[project for project in projects if project not in excluded],
        withheld=[project for project in projects if project in excluded],
        controls=CONTROLS.values(),
        problem=problem,
    )


def turn_on(request: PageRequest) -> Response:
    try:
        choice = _read_form(request)
        notices = [_save(request, choice, f"The judge is on: {_name(choice.judge)}. The next dream asks it.")]
    except DreamfoldError as error:
        return show(request, failure(error))
    if choice.judge in JUDGES:
        try:
            # Install the daily job again: if the agent is newer, the job lacks it on its PATH.
            schedule.move(request.home, request.home.settings.dream_at)
        except DreamfoldError as error:
            notices.append(Notice("The daily job may not find the judge.", "warning", [failure(error).text]))
    return request.redirect(_PAGE, *notices)


def turn_off(request: PageRequest) -> Response:
    choice = current_choice(request.home.settings)._replace(judge="")
    return request.redirect(_PAGE, _save(request, choice, "The judge is off, and is sent nothing more."))


def undo(request: PageRequest) -> Response:
    if not (earlier := _EARLIER.get(request.site)):
        raise ConflictError("that can no longer be undone", "choose the judge again below")
    state = f"{_name(earlier.judge)} again, as it was set" if earlier.judge else "off again"
    return request.redirect(_PAGE, _save(request, earlier, f"Undone. The judge is {state}."))


def send_test(request: PageRequest) -> Response:
    """Test what the form shows, without saving it."""
    try:
        settings = request.home.settings._replace(**_read_form(request)._asdict())
        request.site.start(f"Testing {_name(settings.judge)}", lambda progress: [_tested(settings)])
    except DreamfoldError as error:
        return show(request, failure(error))
    return request.redirect(f"{_PAGE}?{urlencode(_as_form(settings))}")


def _tested(settings: Settings) -> Notice:
    name, harmless = _name(settings.judge), "The test sent nothing of yours, and changed no setting."
    try:
        try_judge(settings)
    except DreamfoldError as error:
        return advised(f"The test of {name} failed.", "bad", [f"The judge {error.message}", harmless])
    return Notice(f"The test of {name} passed: it judged every example correctly.", details=[harmless])


def _save(request: PageRequest, choice: JudgeChoice, text: str) -> Notice:
    home, before = request.home, request.home.settings
    if request["seen"] != _version(before):
        raise ConflictError("the judge was changed elsewhere meanwhile", "check it, and try again")
    _EARLIER[request.site] = current_choice(before)
    save_choice(home, choice)
    return Notice(text, buttons=[Button("Undo", f"{_PAGE}/undo?seen={_version(home.settings)}", posts=True)])


def _read_form(request: PageRequest) -> JudgeChoice:
    settings, judge = request.home.settings, request["judge"]
    if judge in JUDGES:
        return checked_choice(settings, judge, request["agent_model"], request["reads"])
    if not judge:
        raise InputError("choose who the judge is")
    address = settings.judge if request["address"] == mask(settings.judge) else request["address"]
    return checked_choice(settings, address, request["server_model"], request["reads"])


def _as_form(settings: Settings) -> dict[str, str]:
    form = dict.fromkeys(_FIELDS, "")
    form["reads"] = settings.judge_reads or ("pairs" if settings.judge else "code")
    if settings.judge in JUDGES:
        form.update(judge=settings.judge, agent_model=settings.judge_model)
    elif settings.judge:
        form.update(judge="server", address=mask(settings.judge), server_model=settings.judge_model)
    return form


def _name(judge: str) -> str:
    return RUNTIMES[judge].label if judge in JUDGES else f"the server at {mask(judge)}"


def _version(settings: Settings) -> str:
    return sha256(repr(current_choice(settings)).encode()).hexdigest()[:16]


ROUTES: dict[str, Handler] = {
    f"GET {_PAGE}": show,
    f"POST {_PAGE}": turn_on,
    f"POST {_PAGE}/off": turn_off,
    f"POST {_PAGE}/undo": undo,
    f"POST {_PAGE}/test": send_test,
}
