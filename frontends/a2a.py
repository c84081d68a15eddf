"""Serves a task queue to remote agents over A2A. All state is in the fleet, so a restart loses no task."""

import asyncio
import hmac
import ipaddress
import json
import socket
import uuid
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NoReturn

import uvicorn
from a2a import types
from a2a.helpers import get_data_parts, get_text_parts, get_url_parts, new_text_artifact, new_text_message
from a2a.server.context import ServerCallContext
from a2a.server.events.event_queue import Event
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.utils import errors
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH
from a2a.utils.task import validate_page_size
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..fleet import agents, backlog, task_state, tasks
from ..fleet.fleet import Fleet, Record
from ..fleet.names import REMOTE, checked_name
from ..fleet.storage.store import Result
from ..fleet.task_state import Task
from ..fleet.text import one_line
from ..memory import clock, ids
from ..memory.errors import ConflictError, DreamfoldError, InputError
from ..memory.home import Home
from ..memory.wording import shorten

_POLL_SECONDS = 0.25
_LARGEST_REQUEST = 1_000_000
_SHORTEST_TOKEN = 16
_DEFAULT_PAGE_SIZE = 50
_LONGEST_TITLE = 120
_LONGEST_CONTEXT_ID = 200
_STATES = {state: f"TASK_STATE_{state.upper().replace('-', '_')}" for state in task_state.STATES}
_STATES["waiting"] = _STATES["submitted"]


@dataclass(kw_only=True)
class _Receipt(Record):
    """Maps a remote message to the task that it created or answered, to recognize a retry."""

    folder = "fleet/a2a"
    task: str


class QueueHandler(RequestHandler):
    """Handles A2A requests for one queue. Remote agents see only the tasks that were submitted over A2A."""

    def __init__(self, home: Home, project: str, queue: str) -> None:
        self._home, self._project, self._queue = home, project, queue

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        task = await self._receive(params)
        while _is_active(task) and not params.configuration.return_immediately:
            await asyncio.sleep(_POLL_SECONDS)
            task = await self._get(task.name)
        return _a2a_task(task)

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        async for event in self._follow(await self._receive(params)):
            yield event

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        task = await self._get(params.id)
        if not task.is_open:
            raise errors.UnsupportedOperationError(f"{task.name} has ended: it is {task.state}")
        async for event in self._follow(task):
            yield event

    async def on_get_task(self, params: types.GetTaskRequest, context: ServerCallContext) -> types.Task:
        return _a2a_task(await self._get(params.id))

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: ServerCallContext) -> types.Task:
        name = (await self._get(params.id)).name
        return _a2a_task(
            await self._in_fleet(lambda fleet: tasks.cancel(fleet, name), errors.TaskNotCancelableError)
        )

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        size, token = params.page_size or _DEFAULT_PAGE_SIZE, params.page_token or "0"
        validate_page_size(size)
        if not token.isdecimal():
            raise errors.InvalidParamsError("this page token was not issued by this server")
        listed = await self._in_fleet(
            lambda fleet: task_state.list_tasks(fleet, ended=True, queue=self._queue)
        )
        found = [
            remote
            for remote in (_a2a_task(task) for task in listed if task.submitter == REMOTE)
            if params.context_id in ("", remote.context_id)
            and params.status in (0, remote.status.state)
            and remote.status.timestamp.seconds >= params.status_timestamp_after.seconds
        ]
        found.sort(key=lambda remote: -remote.status.timestamp.seconds)
        end = int(token) + size
        return types.ListTasksResponse(
            tasks=found[int(token) : end],
            next_page_token=str(end) if end < len(found) else "",
            page_size=size,
            total_size=len(found),
        )

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("there is no extended agent card; use the public one")

    async def _refuse_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError()

    on_create_task_push_notification_config = on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _refuse_push

    async def _receive(self, params: types.SendMessageRequest) -> Task:
        """Create a task from the message, or answer the task that it names, and return that task."""
        message, parts = params.message, params.message.parts
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError()
        if any(part.HasField("raw") for part in parts):
            raise errors.ContentTypeNotSupportedError("send text, data or a link, not a file's bytes")
        text = "\n".join(
            [*get_text_parts(parts), *map(json.dumps, get_data_parts(parts)), *get_url_parts(parts)]
        )
        if not text.strip():
            raise errors.InvalidParamsError("the message has no text")
        priority, budget, needs = _task_settings(params)
        if message.task_id:
            name = (await self._get(message.task_id)).name
            return await self._idempotently(
                message, lambda fleet: tasks.answer(fleet, name, text, budget=budget)
            )
        title = shorten(text.strip().splitlines()[0], _LONGEST_TITLE)
        context = message.context_id or str(uuid.uuid4())
        if len(context) > _LONGEST_CONTEXT_ID or context != one_line(context):
            raise errors.InvalidParamsError(
                f"a context id must be one line of up to {_LONGEST_CONTEXT_ID} characters"
            )
        body, queue = "" if title == text.strip() else text, self._queue
        return await self._idempotently(
            message,
            lambda fleet: backlog.submit(
                fleet,
                title,
                body,
                queue=queue,
                priority=priority,
                budget=budget,
                needs=needs,
                context=context,
            ),
        )

    async def _idempotently(self, message: types.Message, work: Callable[[Fleet], Task]) -> Task:
        """Run `work` and return its task. If `message` is a retry, return the earlier task instead."""
        key = ids.derive(self._queue, message.task_id, message.message_id, length=16)

        def change(fleet: Fleet) -> Task:
            if message.message_id and (receipt := fleet.load(_Receipt, key)):
                return task_state.get(fleet, receipt.task)
            task = work(fleet)
            fleet.save(_Receipt(name=key, task=task.name))
            return task

        return await self._in_fleet(lambda fleet: fleet.atomically(lambda: change(fleet)))

    async def with_skills(self, card: types.AgentCard) -> types.AgentCard:
        """Return a copy of the card with a skill for each capability of the currently registered agents."""
        current = types.AgentCard()
        current.CopyFrom(card)
        for name in sorted(
            {name for agent in await self._in_fleet(agents.everyone) for name in agent.capabilities}
        ):
            about = (
                f'A task with "needs": "{name}" in its metadata goes to an agent that has this capability.'
            )
            current.skills.add(id=f"needs-{name}", name=name, description=about, tags=[name])
        return current

    async def _follow(self, task: Task) -> AsyncGenerator[Event]:
        """Yield the task, then an event for each change of state, until it ends or needs input."""
        yield _a2a_task(task)
        task_ids: dict[str, Any] = {"task_id": task.name, "context_id": task.context}
        while _is_active(task):
            await asyncio.sleep(_POLL_SECONDS)
            before, task = task, await self._get(task.name)
            if (task.states, task.notes) == (before.states, before.notes):
                continue
            for state in task.states[len(before.states) : -1]:
                # Skip an input-required that a local agent already answered: the client would stop there.
                if state != "input-required":
                    yield types.TaskStatusUpdateEvent(status={"state": _STATES[state]}, **task_ids)
            remote = _a2a_task(task)
            for artifact in remote.artifacts:
                yield types.TaskArtifactUpdateEvent(artifact=artifact, last_chunk=True, **task_ids)
            yield types.TaskStatusUpdateEvent(status=remote.status, **task_ids)

    async def _get(self, id: str) -> Task:
        try:
            task = await self._in_fleet(lambda fleet: task_state.get(fleet, id))
        except errors.InvalidParamsError:
            raise errors.TaskNotFoundError() from None
        if (task.submitter, task.queue) != (REMOTE, self._queue):
            raise errors.TaskNotFoundError()
        return task

    async def _in_fleet(
        self,
        work: Callable[[Fleet], Result],
        conflict: type[errors.A2AError] = errors.UnsupportedOperationError,
    ) -> Result:
        """Run `work` in a thread, and translate our errors into those of A2A."""
        try:
            return await asyncio.to_thread(lambda: work(Fleet(self._home, self._project, REMOTE)))
        except InputError as error:
            raise errors.InvalidParamsError(error.message) from None
        except ConflictError as error:
            raise conflict(error.message) from None
        except DreamfoldError as error:
            raise errors.InternalError(error.message) from None


def serve(
    home: Home,
    project: str,
    queue: str,
    *,
    host: str,
    port: int,
    url: str,
    token: str,
    ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `ready` is called with the URL once the socket is listening."""
    queue = checked_name(queue, "a queue").lower()
    if token and len(token) < _SHORTEST_TOKEN:
        raise InputError(f"DREAMFOLD_A2A_TOKEN must have at least {_SHORTEST_TOKEN} characters")
    if not token and (url or not _is_loopback(host)):
        raise InputError(
            f"serving at {url or host or 'every address'} needs a token, since others can reach it",
            "set DREAMFOLD_A2A_TOKEN to a long random string, and give it to the remote agents",
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise DreamfoldError(f"cannot listen on {host}:{port}: {error}", "try another --port") from None
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = url or f"http://{name}:{listener.getsockname()[1]}/"
    handler = QueueHandler(home, project, queue)
    routes = create_agent_card_routes(_card(project, queue, url, bool(token)), handler.with_skills)
    routes += create_jsonrpc_routes(handler, "/")
    app = _guarded(Starlette(routes=routes), token)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1)
    ready(url)
    uvicorn.Server(config).run([listener])


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (_refusal(Request(scope), token) or app)(scope, receive, send)

    return guard


def _refusal(request: Request, token: str) -> Response | None:
    """Return an error response if the request is not authorized or may be too large."""
    if not token and ("origin" in request.headers or not _is_loopback(request.url.hostname or "")):
        # Refuse browsers and foreign host names: any web page can make a browser send requests to localhost.
        return PlainTextResponse("only programs on this machine may call\n", 403)
    if (request.method, request.scope["path"]) == ("GET", AGENT_CARD_WELL_KNOWN_PATH):
        return None
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    if token and not (scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), token.encode())):
        return PlainTextResponse("a bearer token is required\n", 401, {"WWW-Authenticate": "Bearer"})
    if (
        "transfer-encoding" in request.headers
        or int(request.headers.get("content-length", 0)) > _LARGEST_REQUEST
    ):
        return PlainTextResponse(
            f"a request needs a Content-Length of at most {_LARGEST_REQUEST:,} bytes\n", 413
        )
    return None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _card(project: str, queue: str, url: str, needs_token: bool) -> types.AgentCard:
    about = f'Queues a task in "{queue}" for the coding agents of {project}, and returns their report.'
    card = types.AgentCard(
        name=f"Dreamfold fleet: {project}",
        description=about,
        version=version("dreamfold"),
        supported_interfaces=[{"url": url, "protocol_binding": "JSONRPC", "protocol_version": "1.0"}],
        capabilities={"streaming": True},
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain"],
        skills=[{"id": "task", "name": "Do a task", "description": about, "tags": ["coding", project]}],
    )
    if needs_token:
        card.security_schemes["bearer"].http_auth_security_scheme.scheme = "Bearer"
        card.security_requirements.add().schemes.get_or_create("bearer")
    return card


def _task_settings(params: types.SendMessageRequest) -> tuple[str, int, str]:
    """Read the priority, token budget and required capability from a request's metadata."""
    metadata = dict(params.metadata.items()) | dict(params.message.metadata.items())
    budget = metadata.get("budget", 0.0)
    if not isinstance(budget, float) or not budget.is_integer():
        raise errors.InvalidParamsError("the budget must be a whole number of tokens")
    return str(metadata.get("priority", "P2")), int(budget), str(metadata.get("needs", ""))


def _is_active(task: Task) -> bool:
    return task.state in ("submitted", "working")


def _a2a_task(task: Task) -> types.Task:
    status = types.TaskStatus(state=_STATES[task.state], timestamp=clock.to_datetime(task.updated))
    if text := task.report or "".join(task.notes[-1:]):
        status.message.CopyFrom(new_text_message(text, context_id=task.context, task_id=task.name))
    report = new_text_artifact("report", "\n".join([task.report, *task.artifacts]), artifact_id="report")
    artifacts = [report] if task.state == "completed" else []
    return types.Task(id=task.name, context_id=task.context, status=status, artifacts=artifacts)
