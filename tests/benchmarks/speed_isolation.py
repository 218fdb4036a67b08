"""What the worker and the guard add to a tool's run, beside a process pool that guards nothing."""

import multiprocessing
import tempfile
from contextlib import nullcontext
from pathlib import Path

import hypothesis.strategies  # noqa: F401 - a fork costs more when more is loaded, as in a real run
import pytest  # noqa: F401
from measure import Ratio, best_of

from pytest_needle.isolation import Policy, Worker

REQUESTS = [{"query": f"query {number}", "limit": number} for number in range(500)]


def idle_tool(arguments):
    return len(arguments)


def ratios():
    with tempfile.TemporaryDirectory() as tmp_path:
        policy = Policy(Path(__file__).parents[2], (Path(tmp_path),))
        yield from _ratios(lambda: Worker(lambda: nullcontext(idle_tool), policy))


def _ratios(new_worker):
    def new_pool():
        return multiprocessing.get_context("fork").Pool(1)

    def one_call_in(new, call):
        with new() as runner:
            call(runner)

    def in_pool(pool):
        pool.apply(idle_tool, REQUESTS[:1])

    def in_worker(worker):
        worker.run(REQUESTS[:1])

    ours, peer = best_of(
        lambda: one_call_in(new_worker, in_worker), lambda: one_call_in(new_pool, in_pool), rounds=40
    )
    yield Ratio("A tool: start, one call and end", ours * 1e3, peer * 1e3, "ms", "under 15 ms")

    with new_worker() as worker:
        (restart,) = best_of(lambda: (worker.restart(), in_worker(worker)), rounds=10, calls=4)
        yield Ratio("A restart and one call, beside a new pool", restart * 1e3, peer * 1e3, "ms", "none")

        with new_pool() as pool:
            batches = best_of(
                lambda: worker.run(REQUESTS), lambda: pool.map(idle_tool, REQUESTS, 1), rounds=20
            )
            ours, peer = (seconds / len(REQUESTS) * 1e6 for seconds in batches)
            yield Ratio("A call in a batch of 500, each answer kept", ours, peer, "µs", "under 15 µs")

            ours, peer = best_of(lambda: in_worker(worker), lambda: in_pool(pool), calls=100)
            yield Ratio("A call on its own", ours * 1e6, peer * 1e6, "µs", "none")
