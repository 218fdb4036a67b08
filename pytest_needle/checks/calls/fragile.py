"""A reply that real services give every day, and that the tool trips over."""

from __future__ import annotations

from collections.abc import Iterator
from http import HTTPStatus

from pytest_needle.checks.evidence import exchanges
from pytest_needle.execution.stand_ins import GoingInCircles, Reply, is_failure
from pytest_needle.model.data import places
from pytest_needle.model.effects import Stack
from pytest_needle.model.fault import Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.trace import Raised, Trace

FRAGILE_REPLY = Rule(
    "fragile-reply",
    "fuzz",
    "warning",
    "an ordinary reply, such as an empty list or a null field, makes the tool crash or loop; or its "
    "handling of a failure crashes",
    "allow for this reply before the value is used",
)
RULES = [FRAGILE_REPLY]
_OF_NO_CONTENT = "parse the body only if there is one"
_OF_A_NULL = (
    "allow for None, which the default of `get` does not replace. Write `data.get(key) or {}` for an object "
    'and `data.get(key) or ""` for a text; test a number with `is None`, since 0 would pass for a real value'
)
_OF_A_LOOP = "stop when the cursor is null, empty or absent, or the page is empty"
_OF_AN_UNKNOWN_CONSTANT = ("UnboundLocalError", "AssertionError")
_SLIPS = ("AttributeError", "NameError", "UnboundLocalError")
_UNPARSED = "Expecting value: line 1 column 1"


def check(trace: Trace) -> Iterator[Fault]:
    replies, ending = trace.call.replies, trace.ending
    varied = next((reply for reply in replies if "variant" in reply), None)
    if failure := next(filter(is_failure, replies), None):
        yield from _on_the_error_path(trace, failure)
    if varied is None or failure:
        return
    if any("rare" in reply for reply in replies):
        return
    given = [each for each in exchanges(trace.details.effects) if "variant" in each.reply]
    if not given and ending.cause != "hang":  # It failed before it got so far.
        return
    error = ending.error if ending.cause == "tripped" else None
    caught = [each.error for each in trace.details.caught if not each.error.is_refusal]
    if ending.kind != "returned_error":  # A handler round each record drops the one with a null.
        caught = [each for each in caught if "NoneType" in each.text]
    error = error or next(iter(caught), None)
    if error is None and ending.kind == "ok":
        return
    frames, fix = error.frames if error else ending.frames, None
    has_no_content = varied.get("status") == HTTPStatus.NO_CONTENT
    if ending.cause == "hang" or (error and error.name == GoingInCircles.__name__):
        harm, fix = "the call never ends", _OF_A_LOOP
    elif has_no_content and (error or _UNPARSED in ending.text):
        harm = f"the change is made, but it fails with {error.text if error else ending.text}"
        fix = _OF_NO_CONTENT
    elif error is None and ending.cause == "tripped":
        harm = f"its result is refused: {ending.text}"
    elif error and not _is_plainly_required(error, varied):
        harm = f"it {'swallows' if ending.kind == 'ok' else 'fails with'} {error.text}"
        fix = _OF_A_NULL if "None" in error.text else None
    else:
        return
    yield Fault(
        FRAGILE_REPLY,
        f"when `{varied['to']}` {varied['variant']}, {harm}",
        frames=frames,
        variant=_cause(varied, frames),
        fix=fix,
        effects=given,
    )


def _cause(reply: Reply, frames: Stack) -> str:
    """A function's gaps are mended together, and so are those in the series of one reply."""
    if any(type(value) is list and None in value for _, value in places([reply.get("json")])):
        return "series"
    return frames[-1][2] if frames else "any"


def _on_the_error_path(trace: Trace, failure: Reply) -> Iterator[Fault]:
    """Code that runs only when a service fails has seldom been run."""
    error = trace.ending.error if trace.ending.cause == "tripped" else None
    if error and error.name in _SLIPS and error.frames and not error.is_external:
        yield Fault(
            FRAGILE_REPLY,
            f"when `{failure['to']}` fails, the model gets {error.text} in place of the reason",
            frames=error.frames,
            variant=f"{error.frames[-1][2]} on failure",
            fix="test the status before the reply is read, or mend the handler that this line is in",
            effects=list(exchanges(trace.details.effects)),
        )


def _is_plainly_required(error: Raised, reply: Reply) -> bool:
    members = list(places([reply.get("json")]))
    if error.name == "KeyError" and error.is_external:  # An SDK wants a field that was not learnt.
        return True
    # A value that we made up for a field with a fixed set of them proves nothing.
    is_of_a_value = any(error.text.startswith(f"{error.name}: {value!r}") for _, value in members)
    return is_of_a_value or error.name in _OF_AN_UNKNOWN_CONSTANT
