"""A request that a stand-in answers, beside the same request under respx or responses."""

import asyncio
import itertools
import re
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import note_client
import responses
import respx
from measure import Ratio

from pytest_needle.execution.stand_ins import StandIns
from pytest_needle.isolation import Policy, Worker
from pytest_needle.source.ownership import UserCode

NOTES = "http://127.0.0.1:9/notes/"
NOTE = {"title": "Groceries", "owner": {"name": "Ada"}, "stars": 3}
ROUNDS, CALLS_A_ROUND = 9, 50


@contextmanager
def calling(name):
    """Each call asks for another note, so a stand-in makes each reply anew."""
    numbers = itertools.count(1000)
    with asyncio.Runner() as runner:
        yield lambda: note_client.CALLS[name](f"{NOTES}{next(numbers)}", runner.get_loop())


def seconds_a_call(call, count):
    start = time.process_time()
    for _ in range(count):
        call()
    return (time.process_time() - start) / count


@contextmanager
def with_stand_ins(stand_ins, name):
    stand_ins.install(effects := [])

    def whole_call(is_study=False):
        effects.clear()
        stand_ins.begin(is_study=is_study)
        call()
        return stand_ins.end(succeeded=True)

    def handle(order):
        return whole_call(is_study=True) if order == "study" else seconds_a_call(whole_call, order)

    with calling(name) as call:
        yield handle


@contextmanager
def with_mocks(name):
    with respx.mock() as router, responses.RequestsMock() as mock, calling(name) as call:
        router.get(url__startswith=NOTES).respond(json=NOTE)
        mock.get(re.compile(NOTES), json=NOTE)
        yield partial(seconds_a_call, call)


def ratios():
    policy = Policy(Path(__file__).parent)
    stand_ins = StandIns(UserCode([note_client.__file__]), policy, "0")
    for name in note_client.CALLS:
        with (
            Worker(partial(with_stand_ins, stand_ins, name), policy) as ours,
            Worker(partial(with_mocks, name), policy) as peer,
        ):
            stand_ins.knowledge.endpoints |= ours.run(["study"])[0].value.lesson.endpoints
            stand_ins.knowledge.studied |= stand_ins.knowledge.endpoints.keys()
            ours.restart()
            count = 3 if "new" in name else CALLS_A_ROUND  # The peer loads certificates for each client.
            rounds = [[worker.run([count])[0].value for worker in (ours, peer)] for _ in range(ROUNDS)]
        best = (min(seconds) * 1e6 for seconds in zip(*rounds, strict=True))
        yield Ratio(f"A call with {name}", *best, "µs of processor time", "at most 1")
