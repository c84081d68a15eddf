"""The official A2A client against the served endpoint."""

import asyncio
import json
import os
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from a2a import types
from a2a.client import A2AClientError, ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.utils import errors
from support import DREAMFOLD

TOKEN = "a-long-text-for-this-test"
STATE = types.TaskState


@contextmanager
def served(crew, token=""):
    command = [DREAMFOLD, "fleet", "a2a", "--project", "shop", "--port", "0", "--home", crew.root, "--json"]
    environment = os.environ | {"DREAMFOLD_A2A_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def talk(url, conversation, token="", **config):
    async def run():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            return await conversation(await create_client(url, ClientConfig(httpx_client=http, **config)))

    return asyncio.run(run())


def say(text, task_id=None, **metadata):
    message = new_text_message(text, role=types.Role.ROLE_USER, task_id=task_id)
    return types.SendMessageRequest(message=message, metadata=metadata)


async def submit(client):
    return (await anext(client.send_message(say("Count the orders")))).task


def test_client_submits_a_task_and_sees_every_state(crew):
    async def conversation(client):
        stream = client.send_message(say("Count the orders\n\nOnly paid ones.", priority="P1", budget=500))
        assert (await anext(stream)).task.status.state == STATE.TASK_STATE_SUBMITTED
        task = crew.do("codex", "task claim")
        assert (task["title"], task["priority"], task["budget"]) == ("Count the orders", "P1", 500)
        crew.do("codex", "task complete", task["id"], "--report", "There are 42.")
        return [event async for event in stream]

    with served(crew) as url:
        working, report, completed = talk(url, conversation)
    assert working.status_update.status.state == STATE.TASK_STATE_WORKING
    assert get_artifact_text(report.artifact_update.artifact) == "There are 42."
    assert completed.status_update.status.state == STATE.TASK_STATE_COMPLETED


def test_task_outlives_the_server_and_takes_an_answer(files):
    with served(files) as url:
        id = talk(url, submit, streaming=False, polling=True).id
    files.do("codex", "task claim")
    files.do("codex", "task ask", id, "Which year?")
    local = files.do("lead", "task submit", "Private")["id"]

    async def conversation(client):
        asked = await client.get_task(types.GetTaskRequest(id=id))
        assert asked.status.state == STATE.TASK_STATE_INPUT_REQUIRED
        assert "Which year?" in get_message_text(asked.status.message)
        blocked = asyncio.ensure_future(anext(client.send_message(say("2026", task_id=id))))
        await asyncio.to_thread(files.do, "codex", "wait")
        files.do("codex", "task complete", id, "--report", "There are 42.")
        assert (await blocked).task.status.state == STATE.TASK_STATE_COMPLETED
        assert [task.id for task in (await client.list_tasks(types.ListTasksRequest())).tasks] == [id]
        with pytest.raises(errors.TaskNotCancelableError):
            await client.cancel_task(types.CancelTaskRequest(id=id))
        with pytest.raises(errors.TaskNotFoundError):
            await client.get_task(types.GetTaskRequest(id=local))
        files.do("lead", "task limit", 1)
        with pytest.raises(errors.InternalError, match="is full"):
            await submit(client)

    with served(files) as url:
        talk(url, conversation, streaming=False)


def test_token_is_checked(files):
    async def submit_and_cancel(client):
        return await client.cancel_task(types.CancelTaskRequest(id=(await submit(client)).id))

    with served(files, TOKEN) as url:
        for wrong in ("", TOKEN[:-1]):
            with pytest.raises(A2AClientError, match="401"):
                talk(url, submit, wrong)
        task = talk(url, submit_and_cancel, TOKEN, streaming=False, polling=True)
    assert (task.id, task.status.state) == ("task-1", STATE.TASK_STATE_CANCELED)


def test_without_a_token_only_local_programs_are_served(files):
    result = files.run("fleet", "a2a", "--project", "shop", "--host", "mini.invalid")
    assert result.code == 2 and "needs a token" in result.err
    with served(files) as url:
        for headers in ({"Origin": "https://example.com"}, {"Host": "example.com"}):
            assert httpx.post(url, json={}, headers=headers, trust_env=False).status_code == 403


def test_repeated_message_makes_one_task_and_a_push_configuration_is_refused(files):
    request, pushed = say("Count the orders"), say("Tell me later")
    pushed.configuration.task_push_notification_config.url = "https://client.invalid/hook"

    async def conversation(client):
        with pytest.raises(errors.PushNotificationNotSupportedError):
            await anext(client.send_message(pushed))
        return (await anext(client.send_message(request))).task.id

    for _ in range(2):
        with served(files) as url:
            assert talk(url, conversation, streaming=False, polling=True) == "task-1"
    assert len(files.do("codex", "task list")) == 1


def test_card_lists_capabilities_and_a_task_can_need_one(files):
    async def conversation(client):
        await anext(client.send_message(say("Tune the query", needs="sql")))

    with served(files) as url:
        files.do("nova", "register", "--capability", "sql")
        card = httpx.get(f"{url}.well-known/agent-card.json", trust_env=False).json()
        talk(url, conversation, streaming=False, polling=True)
    assert [skill["name"] for skill in card["skills"]] == ["Do a task", "sql"]
    assert files.attempt("codex", "task claim").code == 1
    assert files.do("nova", "task claim")["title"] == "Tune the query"
