"""Reading a target such as `stdio:node server.js`, and finding the tools of the server that it starts."""

from __future__ import annotations

import functools
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_needle.discovery.adapters.mcp.client import Message
from pytest_needle.discovery.adapters.mcp.listings import extras_in, tool_from
from pytest_needle.discovery.adapters.mcp.stdio import Listing, Program
from pytest_needle.discovery.adapters.probes import ask_worker
from pytest_needle.discovery.adapters.protocol import Found, ProbeFailed
from pytest_needle.discovery.targets import COMMAND_PREFIX, TargetError
from pytest_needle.isolation import Policy, why_servers_are_unconfined
from pytest_needle.model.finding import Finding
from pytest_needle.model.runtime import Runtime
from pytest_needle.model.secrets import mask, remember
from pytest_needle.model.tool import Caller, CannotCall

SECONDS_TO_ANSWER = 15.0
_LONGEST_STRAY_TEXT = 200
_EXAMPLE = f'--needle-tools="{COMMAND_PREFIX}node server.js"'
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_OPERATORS = frozenset({"&&", "||", "|", ";", "&", ">", "<", ">>", "2>", "2>&1"})
# As in `KEY=value`, `--key value` and `Authorization: Bearer value`, also within the script of `sh -c`.
_NAMED_VALUE = re.compile(r"(?=(?:^|\s)(?P<name>[\w-]+=|-[\w-]+ |[\w-]+: |Bearer )(?P<value>[^\s-]\S*))")
_UNFIT = re.compile(r"[^\w-]+")


class Served(NamedTuple):
    name: str
    """The server's own, which is the same however it is started."""
    tools: list[Found]
    findings: list[Finding]


def label_before_start(target: str) -> str:
    """Its arguments may hold a secret, or a path that only this machine has."""
    words = (word for word in target.removeprefix(COMMAND_PREFIX).split() if not _ASSIGNMENT.match(word))
    return COMMAND_PREFIX + os.path.basename(next(words, ""))


def read_server(target: str, *, rootdir: Path, cwd: Path, policy: Policy) -> Served:
    """Start a server and list its tools. Raises TargetError."""
    program = _program(target.removeprefix(COMMAND_PREFIX), [cwd, rootdir])
    _remember_secrets(program.words)
    command = mask(shlex.join(program.words))
    listing: Listing | ProbeFailed = ask_worker(
        replace(policy, runs_server=True), program.read, SECONDS_TO_ANSWER
    )
    if isinstance(listing, ProbeFailed):
        raise TargetError(
            f"`{command}` did not start an MCP server: {mask(str(listing))}\n"
            "Run the command by hand. It must speak MCP on stdin and stdout, with nothing left to install."
        )
    if not listing.tools:
        raise TargetError(f"the server that `{command}` starts lists no tools.")
    program = replace(program, revision=listing.revision)
    name = _UNFIT.sub("_", str(listing.name or "")).strip("_") or "server"
    tools = [
        tool_from(
            listed,
            framework="stdio",
            extras=extras_in(listed),
            stdout="protocol",
            connect=functools.partial(_connect, program, listed),
            checks_input=False,
            is_remote=True,
            owner=program,
        )
        for listed in listing.tools
    ]
    found = [Found(tool, (program, place)) for place, tool in enumerate(tools)]
    return Served(name, found, [_printed_at_start(listing.stray)] if listing.stray else [])


def _remember_secrets(words: Sequence[str]) -> None:
    for match in _NAMED_VALUE.finditer(" ".join(words)):
        remember(match["name"].strip("-=: "), match["value"].strip("'\";"))
    for word in words:  # A URL may have a password.
        remember("", word)


def _connect(program: Program, listed: Message, runtime: Runtime) -> Caller:
    if reason := why_servers_are_unconfined():
        raise CannotCall(reason)
    try:
        return program.connect(listed, runtime)
    except CannotCall as error:
        raise CannotCall(f"its server did not start again: {' '.join(str(error).split())}") from None


def _program(command: str, folders: list[Path]) -> Program:
    if not hasattr(os, "fork"):
        raise TargetError(
            "a server cannot be started on this platform. Run on Linux (WSL will do), "
            "or save its answer to tools/list as a .json file and make that the target."
        )
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        raise TargetError(
            f"the command after {COMMAND_PREFIX} cannot be split into words: {error}."
        ) from None
    if not words:
        raise TargetError(
            f"no command follows {COMMAND_PREFIX}. Write it in the same argument, as in {_EXAMPLE}"
        )
    if _ASSIGNMENT.match(words[0]):
        words.insert(0, "env")
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise TargetError(
            f"the command has {operator!r} in it, and is run without a shell. "
            f"To use one, write {COMMAND_PREFIX}sh -c '...'"
        )
    # A command from the project's settings names its files from the root, wherever pytest is run.
    folder = max(folders, key=lambda each: sum(os.path.exists(each / word) for word in words))
    if not shutil.which(folder / words[0] if os.sep in words[0] else words[0]):
        where = f"in {folder}" if os.sep in words[0] else "on the PATH"
        raise TargetError(
            f"there is no program {words[0]!r} {where} that can be run. "
            f"Install it, or start the file by its interpreter, as in {_EXAMPLE}"
        )
    return Program(tuple(words), folder)


def _printed_at_start(text: str) -> Finding:
    return Finding(
        check="fuzz",
        rule="stdout",
        severity="error",
        message="starting the server wrote to stdout, which corrupts its stdio stream: "
        f"{mask(text)[:_LONGEST_STRAY_TEXT]!r}",
        fix="log to stderr; if a launcher such as `npm run` wrote it, start the server without that",
        fingerprint="start-up",
    )
