"""Why a call never returned, in words."""

from __future__ import annotations

import signal

from pytest_needle.isolation.guarding.scratch import DISK_MEGABYTES
from pytest_needle.isolation.records import Death, Stack
from pytest_needle.isolation.running import stacks
from pytest_needle.isolation.running.loops import is_in_endless_loop

_SLEEPS_OF_POLLING = 200


def of_overdue(stack: Stack, project: str, timeout: float, sleeps: int, *, sleeps_natively: bool) -> Death:
    if sleeps_natively or stacks.is_asleep(stack):
        return of_sleeper(stack, project, _SLEEPS_OF_POLLING if sleeps_natively else sleeps)
    if stacks.misses_a_thread(stack, project):
        reason = "waits for a thread that was started before the worker, and so does not run in it"
        return Death("waiting", reason, stack)
    return Death("hang", f"did not return within {timeout:g} s", stack)


def of_given_up(stack: Stack, project: str, timeout: float, sleeps: int) -> Death:
    """Judge a call in which the worker would skip no more sleep. The sleeper may be a timer in the background."""
    if sleeps < _SLEEPS_OF_POLLING or stacks.is_asleep(stack):
        return of_sleeper(stack, project, sleeps)
    return of_overdue(stack, project, timeout, sleeps, sleeps_natively=False)


def of_sleeper(stack: Stack, project: str, sleeps: int) -> Death:
    if sleeps >= _SLEEPS_OF_POLLING and any(map(is_in_endless_loop, stacks.user_frames(stack, project))):
        return Death("hang", "polls in a loop that has no deadline and no limit on its tries", stack)
    return Death("waiting", "sleeps for longer than is worth waiting", stack)


def of_exit(code: int, stack: Stack) -> Death:
    """Judge a worker that ended without a word. A negative code is a signal."""
    if code >= 0:
        return Death("died", f"ended the process with status {code}", stack)
    if code == -signal.SIGXFSZ:
        return Death("died", f"wrote a file of more than {DISK_MEGABYTES} MB", stack)
    names = {number.value: number.name for number in signal.Signals}
    return Death(
        "died", f"was killed by {names.get(-code, f'signal {-code}')} ({signal.strsignal(-code)})", stack
    )
