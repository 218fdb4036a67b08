"""An async tool that holds up the event loop."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from pytest_needle.checks.evidence import named
from pytest_needle.model.effects import Program, Request, Wait
from pytest_needle.model.fault import Fault
from pytest_needle.model.rule import Rule
from pytest_needle.model.trace import Trace
from pytest_needle.source.syntax import is_in_coroutine

BLOCKS_LOOP = Rule(
    "blocks-loop",
    "fuzz",
    "warning",
    "an `async` tool makes a blocking request, wait or sleep on the event loop",
    "await the async counterpart, or move the work to a thread with `await asyncio.to_thread(...)`",
)
RULES = [BLOCKS_LOOP]


def check(trace: Trace) -> Iterator[Fault]:
    blocking = {
        effect.stack[-1]: effect
        for effect in trace.details.effects
        if isinstance(effect, Request | Program | Wait) and effect.blocks_loop and effect.stack
    }
    for effect in blocking.values():
        # Some frameworks run a plain function on their loop, and such a function may run a loop of its own.
        if not is_in_coroutine(effect.stack[0]):
            continue
        what = f"in `{effect.what}()`" if isinstance(effect, Wait) else f"for {named(effect)}"
        frames = effect.stack
        if trace.call.tool.parameter_names is None and frames[0][2] != trace.call.tool.name:
            # One coroutine may serve all of a server's tools, and then that is the place to mend.
            frames = tuple(takewhile(is_in_coroutine, frames))
        fault = Fault(
            BLOCKS_LOOP,
            f"it waits {what} on the event loop, so no other call is served meanwhile",
            frames=frames,
            variant=frames[-1][2],  # A function's waits are mended together.
            effects=[] if isinstance(effect, Wait) else [effect],
        )
        if type(effect) is Request:  # One client makes them all, wherever it is called.
            client = f"`{effect.sdk}`" if effect.sdk else "the client"
            fix = f"call {client} through `await asyncio.to_thread(...)`, or use an async one"
            fault = fault._replace(variant=effect.sdk or "requests", fix=fix, is_common=True)
        yield fault
