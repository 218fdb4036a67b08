"""Calling a server in this process, and judging by its answer and by what the session saw inside it."""

from __future__ import annotations

from collections.abc import Coroutine

from pytest_needle.discovery.adapters.mcp.client import (
    INVALID_PARAMS,
    LEGACY,
    MISSING_CAPABILITY,
    MODERN,
    URL_ELICITATION_REQUIRED,
    BadMessage,
    Message,
    ServerError,
)
from pytest_needle.discovery.adapters.mcp.in_process import Session
from pytest_needle.discovery.adapters.mcp.results import ResultReader, text_of
from pytest_needle.discovery.adapters.mcp.rounds import AS_TASK, call_tool, task_support
from pytest_needle.discovery.adapters.mcp.shortcuts import Parts, Results
from pytest_needle.discovery.adapters.protocol import is_a
from pytest_needle.discovery.adapters.replies import failure, frames_of, from_text, is_from_tool, original
from pytest_needle.discovery.adapters.shortcuts import shortcut
from pytest_needle.model.questions import CLIENT, Answer, Dialogue, Question
from pytest_needle.model.runtime import Runtime
from pytest_needle.model.tool import Arguments, Caller, CannotCall, Crash, Reply
from pytest_needle.source.ownership import is_tool_frame

_OLDER_CLIENT: Answer = {"to": CLIENT, "revision": LEGACY}
# The methods that send the client a request, or that tell a tool whether it can.
_NEEDS_HANDSHAKE = frozenset(
    {"elicit", "elicit_form", "elicit_url", "create_message", "sample", "list_roots", "protocol_version"}
)
NO_BACK_CHANNEL = (
    f"it sends its client a request, which fails under protocol revision {MODERN}, "
    "the one that the SDK's own client chooses"
)
ASK_IN_A_RESULT = (
    "return an InputRequiredResult, and read the answer from `ctx.input_responses`; "
    "with MCPServer, a parameter `Annotated[Model, Resolve(ask)]` does that for old clients and new"
)


class ToolCalls:
    """Makes the calls to one tool, each by the kind of client that its replies ask for."""

    def __init__(self, listed: Message, function: object, dialogue: Dialogue) -> None:
        self._name, self._function, self._dialogue = listed["name"], function, dialogue
        self._reader = ResultReader(listed.get("outputSchema"))
        self._task_support = task_support(listed)
        names = getattr(getattr(function, "__code__", None), "co_names", ())
        self._needs_handshake = not _NEEDS_HANDSHAKE.isdisjoint(names)

    def shortcut(self, parts: Parts | None, runtime: Runtime) -> Caller | None:
        if parts is None or self._needs_handshake or self._task_support in ("optional", "required"):
            return None

        def fail(error: BaseException) -> Reply:
            return failure(error, self._function, hidden=parts.is_hidden(error))

        results = Results(parts.convert_result, self._reader)

        def read(value: object) -> Reply:
            is_pending = parts.awaits_results and isinstance(value, Coroutine)
            return results.read(runtime.awaited(value) if is_pending else value)

        return shortcut(parts.function, runtime, parts.convert, read, fail)

    async def call(self, session: Session, arguments: Arguments) -> Reply:
        """Raises ServerStopped."""
        session.begin_call()
        chosen = [each for each in self._dialogue.given(CLIENT) if each in self._choices(session, True)][:1]
        client = await session.older_client() if _OLDER_CLIENT in chosen else session.client
        as_task = self._task_support == "required" or AS_TASK in chosen
        try:
            with session.open_call():
                result = await call_tool(client, self._name, arguments, as_task=as_task)
        except ServerError as error:
            reply = _reply_to_error(session, error, self._function)
        except BadMessage as error:
            reply = Reply(bad_result=str(error))
        else:
            reply = _reply_to_result(session, result, self._reader, self._function)
        if chosen:
            self._dialogue.questions.insert(0, Question(chosen[0], ()))
        elif choices := self._choices(session, self._needs_handshake or reply.crash is not None):
            self._dialogue.questions.insert(0, Question(None, choices))
        return reply

    def _choices(self, session: Session, needs_handshake: bool) -> tuple[Answer, ...]:
        choices = []
        if self._task_support == "optional":
            choices.append(AS_TASK)
        if needs_handshake and session.client.is_modern and self._task_support != "required":
            choices.append(_OLDER_CLIENT)
        return tuple(choices)


def _reply_to_result(session: Session, result: Message, reader: ResultReader, function: object) -> Reply:
    # Middleware may answer for a tool that has crashed, as if all were well.
    raised = session.raised if session.has_tool_failed and not session.has_overlap else None
    if result.get("isError") or (raised and is_from_tool(original(raised, function), function)):
        return _failure(session, text_of(result), function)
    return reader.read(result)


def _reply_to_error(session: Session, error: ServerError, function: object) -> Reply:
    refuse_unmet_needs(error)
    if session.raised is None and error.code != INVALID_PARAMS:
        return Reply(bad_result=f"the server cannot send the result: {error}")
    return _failure(session, str(error), function)


def refuse_unmet_needs(error: ServerError) -> None:
    if error.code == URL_ELICITATION_REQUIRED:
        raise CannotCall(
            "sends the user to a URL, as to sign in, so what follows her visit was not run. "
            "Set up what the visit leaves behind, such as a token."
        )
    if error.code == MISSING_CAPABILITY:
        raise CannotCall(f"needs more of its client than needle offers: {error}")


def _failure(session: Session, text: str, function: object) -> Reply:
    if text.startswith("Input validation error"):
        return Reply(rejected=text)
    if text.startswith(("Output validation error", "Unexpected return type")):
        return Reply(bad_result=text)
    # A tool that fails on what we made up may well be right with the real thing.
    if session.raised is None or session.host.has_pretended:
        return Reply(from_text(text), is_error=True)
    error = original(session.raised, function)
    if _lacks_back_channel(error):
        return Reply(exception=error, crash=Crash(type(error).__name__, NO_BACK_CHANNEL, ASK_IN_A_RESULT))
    if getter := _read_from_http(error):
        raise CannotCall(
            "reads the HTTP request, and is called here as over stdio. "
            f"Patch `{getter}` in its module with an autouse fixture."
        )
    return failure(error, function, hidden=str(error) not in text, rejections=["fastmcp.ValidationError"])


def _lacks_back_channel(error: BaseException) -> bool:
    """Both SDKs say so with a class that otherwise stands for a refusal."""
    origins = [(frame.f_globals.get("__name__"), frame.f_code.co_name) for frame in frames_of(error)[-1:]]
    if is_a(error, "fastmcp.ToolError"):
        return origins == [("fastmcp.server.context", "elicit")]
    return is_a(error, "mcp.NoBackChannelError")


def _read_from_http(error: BaseException) -> str | None:
    """Return the framework's function whose empty answer, over stdio, has led to this exception."""
    if str(error).startswith("No active HTTP request"):
        return "get_http_request"
    is_about_none = type(error) is AttributeError and "NoneType" in str(error)
    getter = "get_access_token" if is_about_none else "get_http_headers" if type(error) is KeyError else ""
    for frame in frames_of(error):
        home = str(getattr(frame.f_globals.get(getter), "__module__", ""))
        if getter in frame.f_code.co_names and is_tool_frame(frame) and home.startswith(("fastmcp.", "mcp.")):
            return getter
    return None
