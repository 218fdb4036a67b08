"""What the page shows of a tool, beside its findings and its counts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypedDict


class Excerpt(TypedDict):
    file: str
    """As the locations of findings name it."""
    line: int
    text: str


@dataclass(kw_only=True)
class Exhibit:
    """All of it is JSON data, with secrets masked. Each item fills in what it knows."""

    definition: dict[str, Any] = field(default_factory=dict)
    sources: list[Excerpt] = field(default_factory=list)
    """The tool's own function comes first."""
    recorded: list[list[dict[str, Any]]] = field(default_factory=list)
    """The examples in its recording."""
    examples: list[list[dict[str, Any]]] = field(default_factory=list)
    """Calls from the search, in the same form."""
    no_examples: str | None = None
    """Why there are none."""
    private: list[str] = field(default_factory=list)
    """The rules of its findings whose text may quote a file from outside the project."""
    outside: list[str] = field(default_factory=list)
    """The files from there that were read on import or in a start-up. The page must not quote them."""

    def merged(self, other: Exhibit) -> Exhibit:
        """The result does not depend on which item came first."""
        sources = {(each["file"], each["line"]): each for each in (*self.sources, *other.sources)}
        own, helpers = list(sources.values())[:1], sorted(list(sources)[1:])
        return Exhibit(
            definition=self.definition or other.definition,
            sources=[*own, *map(sources.__getitem__, helpers)],
            recorded=self.recorded or other.recorded,
            examples=max(self.examples, other.examples, key=lambda examples: len(repr(examples))),
            no_examples=self.no_examples or other.no_examples,
            private=sorted({*self.private, *other.private}),
            outside=sorted({*self.outside, *other.outside}),
        )
