"""One call to a tool, in as many requests as it takes: rounds of questions, or the polling of a task."""

from __future__ import annotations

from pytest_needle.discovery.adapters.mcp.client import (
    MISSING_CAPABILITY,
    WITH_TASKS,
    BadMessage,
    Client,
    Message,
    ServerError,
    as_object,
)
from pytest_needle.model.questions import CLIENT, Answer
from pytest_needle.model.tool import Arguments

AS_TASK: Answer = {"to": CLIENT, "task": True}
MOST_ROUNDS = 10
"""Where the SDKs' clients give up."""
_STATUSES = ("working", "input_required", "completed", "failed", "cancelled")
_TASK_LIFE_MS = 60_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.1


def task_support(listed: Message) -> object:
    return as_object(listed.get("execution")).get("taskSupport")


async def call_tool(client: Client, name: str, arguments: Arguments, *, as_task: bool) -> Message:
    """Return the tool's own result. Raises what `Client.request` does."""
    params: Message = {"name": name, "arguments": arguments}
    if not client.is_modern:
        return await (_legacy_task(client, params) if as_task else client.request("tools/call", params))
    if not as_task:
        try:
            return await _rounds(client, params)
        except ServerError as error:
            # A modern listing does not say which tools run only as tasks.
            if error.code != MISSING_CAPABILITY:
                raise
    return await _rounds(client, {**params, "_meta": WITH_TASKS})


async def _rounds(client: Client, params: Message) -> Message:
    resumption: Message = {}
    for _ in range(MOST_ROUNDS + 1):
        result = await client.request("tools/call", params | resumption)
        if result.get("resultType") == "task":
            return await _outcome(client, result)
        if result.get("resultType") != "input_required":
            return result
        resumption = {}
        if result.get("requestState") is not None:
            resumption["requestState"] = result["requestState"]
        if responses := _responses(client, result):
            resumption["inputResponses"] = responses
        if not resumption:
            raise BadMessage("the result asks for input, and has neither `inputRequests` nor `requestState`")
    return _still_asking()


def _responses(client: Client, result: Message) -> Message:
    responses = {}
    for key, request in as_object(result.get("inputRequests")).items():
        method = str(as_object(request).get("method"))
        responses[key] = client.respond(method, as_object(as_object(request).get("params")))
        if responses[key] is None:
            raise BadMessage(f"the result asks for input by {method}, which no client answers")
    return responses


async def _outcome(client: Client, task: Message) -> Message:
    about = {"taskId": task.get("taskId"), "_meta": WITH_TASKS}
    answered: Message = {}
    for _ in range(MOST_ROUNDS + 1):
        task = await _next_turn(client, about, answered)
        if task["status"] == "completed":
            return as_object(task.get("result"))
        if task["status"] == "failed":
            raise ServerError(task.get("error"))
        if task["status"] == "cancelled":
            return _error("the server cancelled the task")
        answered = _responses(client, task)
        await client.request("tasks/update", {**about, "inputResponses": answered})
    return _still_asking()


async def _legacy_task(client: Client, params: Message) -> Message:
    created = await client.request("tools/call", {**params, "task": {"ttl": _TASK_LIFE_MS}})
    # fastmcp 2 follows a draft of the revision, which had the task in `_meta`.
    started = created.get("task") or as_object(created.get("_meta")).get("modelcontextprotocol.io/task")
    about = {"taskId": as_object(started).get("taskId")}
    if about["taskId"] is None:  # The call was refused, or the server ran it at once.
        return created
    # The request for the result is what carries the server's questions, but not every server lets it wait.
    task = await _next_turn(client, about, {})
    result = await client.request("tasks/result", about)
    if task["status"] != "completed" and "content" not in result:
        return _error(str(task.get("statusMessage") or "the task did not complete"))
    return result


async def _next_turn(client: Client, about: Message, answered: Message) -> Message:
    """Wait until a task ends or has a new question. The server has no other client, so it is asked often."""
    import asyncio

    pause = _FIRST_PAUSE
    while True:
        task = await client.request("tasks/get", about)
        if task.get("status") not in _STATUSES:
            raise BadMessage(
                f"a task has the status {task.get('status')!r}, which the protocol does not have"
            )
        # A question may still be listed after its answer has been taken.
        is_stale = bool(answered) and as_object(task.get("inputRequests")).keys() == answered.keys()
        if task["status"] != "working" and not (is_stale and pause < _LONGEST_PAUSE):
            return task
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _still_asking() -> Message:
    """A server may go on asking until it likes the answer, so this is no fault."""
    return _error(f"the tool still asks for input after {MOST_ROUNDS} rounds")


def _error(text: str) -> Message:
    return {"isError": True, "content": [{"type": "text", "text": text}]}
