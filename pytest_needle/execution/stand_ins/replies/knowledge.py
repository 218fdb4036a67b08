"""What has been learnt about the replies that the code wants."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_needle.execution.stand_ins.replies.forms import Reply

Kind: TypeAlias = Literal[
    "unknown",
    "object",
    "list",
    "string",
    "integer",
    "number",
    "boolean",
    "json",
    "xml",
    "html",
    "csv",
    "split",
]
ENCODED: tuple[Kind, ...] = ("json", "xml", "html", "csv", "split")
"""Text with a structure inside it."""
NUMERIC: tuple[Kind, ...] = ("integer", "number")

_READS_OF_A_RUN = 150

HINTED, LIKELY, USED, DECLARED = range(1, 5)
"""How sure a kind is: from a tolerant reading, an ambiguous one, one that needs it, or a type or default."""


@dataclass
class Shape:
    """One place in a reply."""

    kind: Kind = "unknown"
    certainty: int = 0
    fields: dict[str, Shape] = field(default_factory=dict)
    """By key, or by position in a list. The key `{name}` stands for what the request sent under that name."""
    item: Shape | None = None
    """Each item of a list, each value of a mapping with free keys, or what a text encodes."""
    key: Shape | None = None
    """Each free key of a mapping."""
    least: int = 0
    """The length that indexing or unpacking needs."""
    longest: int = 0
    """The greatest length that the code tests for."""
    is_iterated: bool = False
    is_optional: bool = False
    is_required: bool = False
    is_nullable: bool = False
    is_null_foreseen: bool = False
    """One of the user's own models picks it out as a field that may be null."""
    is_read_by_user: bool = False
    is_tested: bool = False
    """The user's code asks whether it holds anything."""
    is_questioned: bool = False
    """The code asked for its type before it relied on one."""
    may_be_text: bool = False
    """The user's code takes a text here, as well as something else."""
    may_be_list: bool = False
    """A library would take a list here too."""
    is_left_out: bool = False
    """Only an SDK asks for it, and does better without."""
    is_trouble: bool = False
    """An SDK takes it for a sign of an error."""
    constants: list[Any] = field(default_factory=list)
    is_sought: bool = False
    """The constants may be arguments, which the code looks for."""
    thresholds: list[float] = field(default_factory=list)
    is_closed: bool = False
    """It can only be one of the constants."""
    style: str = ""
    """The name of a format, a `strftime` pattern, or the separator of a split text."""
    pattern: str = ""
    affixes: tuple[str, str] = ("", "")
    echo: str = ""
    """The name of a value in the request that it is compared with."""
    bounds: tuple[float | None, float | None] = (None, None)

    def settle(self, kind: Kind, certainty: int) -> None:
        is_narrower = (self.kind, kind) == ("number", "integer") or (
            self.kind == "string" and kind in ENCODED
        )
        if certainty > self.certainty or is_narrower:
            self.kind, self.certainty = kind, max(certainty, self.certainty)

    def child(self, key: str) -> Shape:
        return self.fields.setdefault(key, Shape())

    def inner(self) -> Shape:
        if self.item is None:
            self.item = Shape()
        return self.item

    def compare(self, constant: Any) -> None:
        if constant not in self.constants and not self.is_closed:
            self.constants.append(constant)


@dataclass
class Endpoint:
    body: Shape
    headers: dict[str, str] = field(default_factory=dict)
    statuses: list[int] = field(default_factory=list)
    """The successful ones that the code tests for. The first is ordinary."""
    is_parsed: bool = False
    is_behind_sdk: bool = False
    may_stream: bool = False
    is_events: bool = False
    habit: Reply = field(default_factory=dict)
    """Edits without which the call does not succeed."""


class Key(NamedTuple):
    site: int
    """A digest of the user's lines that led to the request, since they decide how the reply is read."""
    to: str
    is_error: bool


Failing: TypeAlias = tuple[str, str, int]
"""The name of an exception's class, and the innermost file and line of the user's that it passed."""


@dataclass
class Knowledge:
    endpoints: dict[Key, Endpoint] = field(default_factory=dict)
    made_up: dict[str, str] = field(default_factory=dict)
    """The variables that are set in the worker."""
    studied: set[Key | Failing | str] = field(default_factory=set)
    """Endpoints, exceptions and unset variables that need no further study."""
    served: set[Key] = field(default_factory=set)
    """The requests of the calls that succeeded in a study."""
    lines: set[Hashable] = field(default_factory=set)
    """Those that have run in a study, each with the request that came last."""
    fruitless: Counter[frozenset[Key]] = field(default_factory=Counter)
    """How many studies in a row have taught nothing, by the requests that the call made."""
    failed_runs: Counter[str] = field(default_factory=Counter)
    """How many runs of a study in a row have failed with ordinary replies, by the tool's id."""
    unavoidable: set[Failing] = field(default_factory=set)
    studies: int = 0
    """How many there have been. A worker from before the latest knows too little."""
    shared_with: object = None
    """Stands for the worker that made the last study, while its copy of all this is as good."""

    def forget(self) -> None:
        vars(self).update(vars(Knowledge(studies=self.studies)))

    def knows(self, key: Key) -> bool:
        """Whether this request has been studied, if only under another name."""
        return key in self.studied or self.endpoint_like(key) is not None

    def endpoint_like(self, key: Key) -> Endpoint | None:
        """Return the best guess: what this request gets, under any name, or another from the same lines."""
        if key in self.endpoints:
            return self.endpoints[key]
        known = self.alias_of(key) or next(self._of_site(key), None)
        return known and self.endpoints[known]

    def alias_of(self, key: Key) -> Key | None:
        """An argument that happens to be a word of the source gives a known request a new name."""
        others = (known for known in self._of_site(key) if known != key)
        return next((known for known in others if _are_alike(known.to, key.to)), None)

    def _of_site(self, key: Key) -> Iterator[Key]:
        """An SDK may fetch a token and then the data from one line, and only the method tells which."""
        action = key.to.partition(" ")[0]
        same = (known for known in self.endpoints if (known.site, known.is_error) == (key.site, key.is_error))
        return (known for known in same if known.to.partition(" ")[0] == action)

    def is_unavoidable(self, exception: str, file: str, line: int) -> bool:
        """Whether this was raised even by a reply that gave way to every reading."""
        return (exception, file, line) in self.unavoidable


def _are_alike(one: str, other: str) -> bool:
    differences = sum(a != b for a, b in zip(one.split("/"), other.split("/"), strict=False))
    is_one_word_off = differences == 1 and one.count("/") == other.count("/") > 1
    return is_one_word_off or _covers(one, other) or _covers(other, one)


def _covers(pattern: str, to: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), to) is not None


class Exchange(NamedTuple):
    key: Key
    reply: Reply
    is_program: bool
    has_timeout: bool


class Lesson(NamedTuple):
    """What only a study needs to know of a run."""

    succeeded: bool
    new_lines: frozenset[Hashable]
    """Those that may read a reply or a variable, each with the request that came last."""
    novelties: frozenset[Key | Failing | str]
    unset: tuple[str, ...]
    endpoints: dict[Key, Endpoint]
    reads: tuple[tuple[Key, str], ...]
    """The path of each place that was read, the latest last."""
    unavoidable: frozenset[Failing]
    is_complete: bool = False
    """The spies met no obstacle, so another study would learn nothing more."""
    has_kept_nothing: bool = False
    """Made again, the call sent all that it had sent before. So no cache holds a spy."""
    imported: tuple[str, ...] = ()
    """The libraries' modules that the worker had to import."""

    @property
    def cost(self) -> int:
        """In runs of a small reply. Time would be truer, but would make verdicts depend on the machine."""
        return 1 + len(self.reads) // _READS_OF_A_RUN


class Report(NamedTuple):
    replies: list[Reply]
    """With these, the same call repeats in a process that has learnt nothing."""
    made_up: dict[str, str]
    exchanges: tuple[Exchange, ...]
    lesson: Lesson
    passed_on: frozenset[Failing]
    """The exceptions that only report a failure that was given."""

    @property
    def keys(self) -> frozenset[Key]:
        return frozenset(exchange.key for exchange in self.exchanges)
