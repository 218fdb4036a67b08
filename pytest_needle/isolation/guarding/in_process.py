"""The audit layer alone, for code that has to run in the pytest process."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytest_needle.isolation.guarding.aliases import find_aliases
from pytest_needle.isolation.guarding.audit import UNAUDITED, AuditLayer
from pytest_needle.isolation.guarding.rules import Rules
from pytest_needle.isolation.guarding.scratch import Scratch
from pytest_needle.isolation.janitor import janitor, new_path
from pytest_needle.isolation.policy import Policy
from pytest_needle.isolation.records import Attempt


@contextmanager
def hook_guard(policy: Policy) -> Iterator[list[Attempt]]:
    """Run a block in scratch and under the audit hook. Yields the list of what it attempted.

    Threads that the block leaves running stay under the hook, and its exit handlers and finalizers go.
    """
    attempts: list[Attempt] = []

    def record(attempt: Attempt) -> None:
        if attempt not in attempts:
            attempts.append(attempt)

    lasting = janitor().lasting
    scratch = Scratch(new_path(lasting), policy)
    layer = AuditLayer(Rules(policy, scratch, lasting), record)
    threads, finalizers = set(threading.enumerate()), _finalizers()
    with _visiting(scratch), layer.applied(find_aliases(*UNAUDITED)):
        try:
            yield attempts
        finally:
            # A pool's threads go on to serve the user's other tests.
            pooled = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", ())
            layer.keep_watching(set(threading.enumerate()) - threads - set(pooled))
            for finalizer in _finalizers() - finalizers:
                finalizer.detach()


def _finalizers() -> set[Any]:
    return set(vars(weakref.finalize)["_registry"])


@contextmanager
def _visiting(scratch: Scratch) -> Iterator[None]:
    folder, temporary, no_bytecode = os.getcwd(), tempfile.tempdir, sys.dont_write_bytecode
    variables = {name: os.environ.get(name) for name in scratch.environment()}
    scratch.move_in()
    try:
        yield
    finally:
        os.chdir(folder)
        tempfile.tempdir, sys.dont_write_bytecode = temporary, no_bytecode
        for name, value in variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
