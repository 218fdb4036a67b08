"""The worker's side: it shuts itself in, then answers batches of requests."""

from __future__ import annotations

import _socket
import ctypes
import faulthandler
import gc
import io
import os
import pickle
import random
import resource
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from mmap import PAGESIZE
from os import getpid, lseek
from threading import active_count
from typing import Any, NoReturn, TypeAlias

from pytest_needle.isolation.guarding.aliases import Aliases, find_aliases, replace
from pytest_needle.isolation.guarding.audit import UNAUDITED, AuditLayer
from pytest_needle.isolation.guarding.handles import Inheritance
from pytest_needle.isolation.guarding.kernel import HANDOVER_FLAGS, KernelLayer
from pytest_needle.isolation.guarding.rules import Rules
from pytest_needle.isolation.guarding.scratch import DISK_MEGABYTES, MEGABYTE, Scratch
from pytest_needle.isolation.janitor import janitor
from pytest_needle.isolation.policy import Policy
from pytest_needle.isolation.records import Attempt, Death
from pytest_needle.isolation.running.channel import ANSWERED, LOG_END, SLEEPS, Line, Raised, Says, Shared
from pytest_needle.isolation.running.clock import TIME_FUNCTIONS, Clock, let_threads_settle
from pytest_needle.isolation.running.stacks import live_stacks, stack_from, stack_of
from pytest_needle.isolation.system import exit_now, now, read_file

Handler: TypeAlias = Callable[[Any], Any]
Start: TypeAlias = Callable[[], AbstractContextManager[Handler]]

STACK_SIGNAL = signal.SIGURG
# Stacks of threads and buffers of numerical libraries are reserved but hardly touched. So the kernel's limit only
# refuses what is far too much, at once, and the parent holds the memory that is really in use to the setting.
_RESERVE = (2048 + 64 * (os.cpu_count() or 1)) * MEGABYTE
_MOST_DENIALS = 500
_EXIT = os._exit


@dataclass(frozen=True)
class Setup:
    """All that the parent prepares once for the forks of one worker, since work in a fresh fork is slow."""

    start: Start
    policy: Policy
    jumps: bool
    scratch: Scratch
    rules: Rules
    kernel: KernelLayer
    inheritance: Inheritance
    shared: Shared
    aliases: Aliases

    @classmethod
    def prepare(cls, start: Start, policy: Policy, exits: ExitStack, *, jumps: bool) -> Setup:
        scratch = Scratch(janitor().folder, policy)
        exits.callback(scratch.remove)
        shared = Shared(scratch.base)
        exits.callback(shared.close)
        rules = Rules(policy, scratch, janitor().lasting)
        layers = KernelLayer(policy, rules), Inheritance(rules)
        aliases = find_aliases(*UNAUDITED, *TIME_FUNCTIONS, _EXIT)
        return cls(
            start, policy, jumps and not policy.reaches_outside, scratch, rules, *layers, shared, aliases
        )


def flush_output() -> None:
    """Before a fork, so that the worker does not print the parent's buffers as its own."""
    for stream in (sys.stdout, sys.__stdout__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    _c_flush()(None)


@cache
def _c_flush() -> Callable[[None], int]:
    return ctypes.CDLL(None).fflush


class Child:
    def __init__(self, setup: Setup, socket: _socket.socket) -> None:
        self._setup = setup
        self._shared = setup.shared
        self._socket = socket
        self._line = Line(socket.fileno())
        self._pid = getpid()
        self._clock = Clock(setup.shared.counters, self._give_up_sleeping, jumps=setup.jumps)
        self._attempts: list[Attempt] = []
        self._dead_ends = select.poll()

    def live(self) -> NoReturn:
        try:
            with ExitStack() as guard:
                self._shut_in(guard)
                with self._setup.start() as handler:
                    self._say(Says.READY)
                    while batch := self._line.receive():
                        self._answer(handler, *batch)
                self._say(Says.DONE)
                exit_now(0)
        except BaseException as error:
            self._fail(error)
        finally:
            exit_now(1)

    def _shut_in(self, guard: ExitStack) -> None:
        setup = self._setup
        gc.freeze()  # Or the parent's garbage would be finalized here too, temporary folders and all.
        sys.settrace(None)
        threading.settrace(None)
        self._take_signals()
        sys.path[:] = [entry if not isinstance(entry, str) else os.path.abspath(entry) for entry in sys.path]
        own = self._take_streams()
        setup.inheritance.cut({*own, self._line.descriptor, self._shared.output, self._shared.dump})
        for descriptor in setup.inheritance.dead_ends:
            self._dead_ends.register(descriptor, select.POLLIN)
        setup.scratch.move_in()
        _forget_pool_threads()
        _limit_resources(setup)
        random.seed(0)
        if sys.platform == "darwin":
            os.environ.setdefault("no_proxy", "*")  # Asking macOS for its proxies crashes a fork.

        listener = setup.kernel.apply()
        handover = (
            []
            if listener is None
            else [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))]
        )
        if listener is not None:
            self._socket.sendmsg([b"!"], handover, HANDOVER_FLAGS)
            os.close(listener)

        audit = AuditLayer(setup.rules, self._record)
        for connection in setup.inheritance.connections:
            audit.databases.protect(connection)
        guard.enter_context(audit.applied(setup.aliases))
        self._clock.install(setup.aliases)
        replace(setup.aliases, {_EXIT: self._exit})

    def _take_signals(self) -> None:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        signal.signal(STACK_SIGNAL, lambda *_: self._say(Says.STACKS, live_stacks()))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        # Python's handler knows more, but faulthandler's runs even while native code holds the interpreter.
        for number in (STACK_SIGNAL, signal.SIGXFSZ):
            faulthandler.register(number, self._shared.dump, chain=True)
        faulthandler.enable(self._shared.dump)

    def _take_streams(self) -> set[int]:
        """Give the worker a stdin that never ends, a stdout that is watched and a stderr that goes nowhere."""
        outputs = {1}
        with suppress(AttributeError, OSError, ValueError):
            outputs.add(sys.stdout.fileno())  # pytest's capture, which a logging handler may hold.
        silent, never_written = os.pipe()
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for source, number in (
            (silent, 0),
            *((self._shared.output, number) for number in outputs),
            (nowhere, 2),
        ):
            os.dup2(source, number)
        self._replaced = sys.stdin, sys.stdout, sys.stderr  # Dropped, they would close their descriptors.
        streams = {"stdin": io.TextIOWrapper(io.BufferedReader(_Stdin(self._read_stdin)), "utf-8")}
        for name, number in (("stdout", 1), ("stderr", 2)):
            raw = io.FileIO(number, "w", closefd=False)
            streams[name] = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)  # type: ignore[arg-type]
        for name, stream in streams.items():
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
        return {0, 2, *outputs, silent, never_written, nowhere}

    def _answer(self, handler: Handler, requests: list[Any], timeout: float, ends: float | None) -> None:
        # This loop runs for every call, so it keeps to local names and the fewest system calls.
        counters, log, output = self._shared.counters, self._shared.log, self._shared.output
        clock, dumps, flush, room = self._clock, pickle.dumps, _c_flush(), len(self._shared.log)
        has_dead_ends, end = bool(self._setup.inheritance.dead_ends), 0
        clock.timeout, threads = timeout, active_count()
        for answered, request in enumerate(requests, 1):
            counters[SLEEPS] = 0
            clock.slept = 0.0
            value = handler(request)
            if (running := active_count()) != threads:
                if running > threads:
                    let_threads_settle()
                threads = active_count()
            if has_dead_ends:
                self._check_dead_ends()
            flush(None)
            if getpid() != self._pid:
                exit_now(0)
            printed = self._shared.take_printed() if lseek(output, 0, os.SEEK_END) else ""
            data = dumps((value, printed), pickle.HIGHEST_PROTOCOL)
            if end + len(data) > room:
                self._say(Says.ANSWER, data)
            else:
                log[end : end + len(data)] = data
                counters[LOG_END] = end = end + len(data)
            counters[ANSWERED] = answered
            if self._attempts:
                self._attempts = []
            if ends is not None and now() > ends:
                break
        clock.timeout = None
        self._say(Says.DONE)

    def _say(self, kind: Says, content: object = None) -> None:
        self._line.send((kind, self._shared.counters[ANSWERED], content))

    def _record(self, attempt: Attempt) -> None:
        attempts = self._attempts
        if attempt not in attempts:
            self._say(Says.ATTEMPT, attempt)
        attempts.append(attempt)
        if len(attempts) > _MOST_DENIALS:
            self._end(Death("waiting", "kept trying what the guard stops", stack_of(sys._getframe())))

    def _check_dead_ends(self) -> None:
        for descriptor, _ in self._dead_ends.poll(0):
            if os.read(descriptor, 1 << 20):
                self._record(self._setup.inheritance.dead_ends[descriptor])
            else:
                self._dead_ends.unregister(descriptor)

    def _give_up_sleeping(self) -> NoReturn:
        self._check_dead_ends()
        self._say(Says.ASLEEP, live_stacks())
        exit_now(0)

    def _read_stdin(self) -> NoReturn:
        self._end(Death("hang", "waits for input on stdin", stack_of(sys._getframe())))

    def _exit(self, status: int) -> NoReturn:
        if getpid() != self._pid:
            exit_now(status)
        self._end(Death("died", f"ended the process with os._exit({status})", stack_of(sys._getframe())))

    def _end(self, death: Death) -> NoReturn:
        self._check_dead_ends()
        self._say(Says.DEATH, death)
        exit_now(0)

    def _fail(self, error: BaseException) -> None:
        if getpid() != self._pid:
            return
        stack = stack_from(traceback.walk_tb(error.__traceback__))
        if isinstance(error, MemoryError):
            traceback.clear_frames(error.__traceback__)
            self._end(Death("died", f"asked for more than {self._setup.policy.memory} MB of memory", stack))
        if isinstance(error, SystemExit):
            self._end(Death("died", f"ended the process with sys.exit({error.code!r})", stack))
        self._say(Says.ERROR, Raised.of(error))


class _Stdin(io.RawIOBase):
    def __init__(self, on_read: Callable[[], NoReturn]) -> None:
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: object, /) -> NoReturn:
        self._on_read()


def _forget_pool_threads() -> None:
    """Make each thread pool that was used before the fork start new threads, and not wait for its old ones."""
    pools = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {})
    for thread in list(pools):
        with suppress(AttributeError, IndexError):
            pool = thread._args[0]()
            pool._threads.clear()
            pool._idle_semaphore = threading.Semaphore(0)
            pool._work_queue = type(pool._work_queue)()


def _limit_resources(setup: Setup) -> None:
    limits = {resource.RLIMIT_CORE: 0}
    if not setup.rules.allowed_folders:  # A file there may be large already.
        limits[resource.RLIMIT_FSIZE] = DISK_MEGABYTES * MEGABYTE
    if pages := read_file("/proc/self/statm").split():
        limits[resource.RLIMIT_DATA] = int(pages[5]) * PAGESIZE + setup.policy.memory * MEGABYTE + _RESERVE
    for kind, limit in limits.items():
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(kind, (limit, hard))
