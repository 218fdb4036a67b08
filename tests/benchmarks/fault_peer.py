"""The peer of the fault benchmark: plain `@given(from_schema(...))`, with every doubt settled in its favour.

It makes all its calls even after a failure, and spends no time on shrinking. Tools run in the order of
their definition and keep their state, as tests in one pytest process would.
"""

import contextlib
import logging
import multiprocessing
import os
import resource
import sys
import threading
import time
from collections import defaultdict

import hypothesis
from fault_sets import SETS, Symptom, alarm, load_tools
from hypothesis_jsonschema import from_schema

from needle import Toolbox
from needle.inspection import record_of

EXAMPLES = 100
TIMEOUT = 2.0
MEMORY = 2 * 1024**3


def fuzz(name, tools, seed, folder):
    """Return two mappings by tool: the alarms raised, and the `(file, line)` pairs that ran."""
    seen = {"alarm": defaultdict(set), "line": defaultdict(set)}
    remaining = list(tools)
    while remaining:
        stuck = _watch(name, remaining, seed, folder, seen)
        if stuck is None:
            break
        seen["alarm"][stuck].add((Symptom("hang"),))
        remaining = remaining[remaining.index(stuck) + 1 :]
    return seen["alarm"], seen["line"]


def _watch(name, tools, seed, folder, seen):
    """Follow one child's events. Return the tool whose call did not come back, if there is one."""
    events, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_work, args=(name, tools, seed, folder, sender)
    )
    child.start()
    sender.close()
    tool, deadline = None, None
    try:
        while events.poll(deadline and max(0, deadline - time.monotonic())):
            event, tool, detail = events.recv()
            if event == "done":
                return None
            if event == "calling":
                deadline = time.monotonic() + TIMEOUT if detail else None
            else:
                seen[event][tool].add(detail)
    except EOFError:
        if deadline is None:
            sys.exit("the peer failed outside a tool; its traceback is above")
    finally:
        child.kill()
        child.join()
    return tool


def _work(name, names, seed, folder, sender):
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    logging.disable()
    tools = load_tools(name)
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        for tool in names:
            _fuzz_tool(
                tools[tool], seed, SETS / name, lambda event, detail, t=tool: sender.send((event, t, detail))
            )
    sender.send(("done", None, None))


def _fuzz_tool(function, seed, root, tell):
    box, record = Toolbox([function]), record_of(function)
    root, lines = str(root), set()

    def trace(frame, event, _):
        place = (frame.f_code.co_filename, frame.f_lineno)
        if not place[0].startswith(root):
            return None
        if event == "line" and place not in lines:
            lines.add(place)
            tell("line", place)
        return trace

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(from_schema(record.accepted_schema))
    def test(arguments):
        tell("calling", True)
        threading.settrace(trace)
        sys.settrace(trace)
        result = box.call(record.definition["name"], arguments)
        sys.settrace(None)
        tell("calling", False)
        if chain := alarm(result.exception):
            tell("alarm", chain)

    test()
