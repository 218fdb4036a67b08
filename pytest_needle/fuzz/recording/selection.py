"""The examples that have been chosen for one tool so far."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_needle.checks.recordings.player import Player, Take
from pytest_needle.fuzz.recording.candidates import ending_of
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.call import Call
from pytest_needle.model.data import DataPath, places
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.trace import Place

_MOST_TRIES = 40


class Selection:
    def __init__(
        self,
        tool: ToolUnderTest,
        searches: Mapping[ToolUnderTest, ToolSearch],
        player: Player,
        kept: Sequence[Take],
    ) -> None:
        """`kept` are the calls that the tool's recording has already. Only new lines add to those."""
        self.tool, self.searches, self.player, self.kept = tool, searches, player, kept
        self.own = searches[tool]
        self.chosen: list[Take] = []
        self.places: set[Place] = {place for take in kept for place in take.places}
        self.endings: set[object] = set()
        self.obstacle: str | None = None
        """The first reason for which a call was left out."""
        self.tries = _MOST_TRIES
        """How many more takes may go into making examples shorter and plainer."""
        self._played: dict[tuple[bool, str], Take] = {}

    def accepts(self, calls: Sequence[Call]) -> bool:
        return all(self.searches[call.tool].accepts(call.arguments) for call in calls)

    def take(self, calls: Sequence[Call], *, finds_lines: bool = False) -> Take | None:
        """Play calls, if they could be kept."""
        texts = [text for call in calls for _, text in own_texts(call)]
        if not self.accepts(calls) or self.player.is_local(texts):
            return None
        if (key := (finds_lines, identity(calls))) not in self._played:
            self._played[key] = self.player.take(calls, finds_lines=finds_lines)
        take = self._played[key]
        if not take.obstacle:
            return take
        # A file that our own argument named is no news to the user.
        if not (take.foreign and _was_asked_for(take.foreign, texts)):
            self.obstacle = self.obstacle or take.obstacle
        return None

    def keep(self, take: Take | None) -> None:
        if take and all(take.calls != other.calls for other in (*self.kept, *self.chosen)):
            self.chosen.append(take)
            self.places |= take.places
            self.endings.add(ending_of(take.traces[-1]))

    def has_outcome(self, take: Take) -> bool:
        return any(take.outcomes[-1] == other.outcomes[-1] for other in self.chosen)

    def up_to_own(self, take: Take) -> Take:
        """Return it without the calls after the tool's last."""
        end = max(number for number, call in enumerate(take.calls, 1) if call.tool is self.tool)
        return take._replace(traces=take.traces[:end], outcomes=take.outcomes[:end])


def identity(calls: Sequence[Call]) -> str:
    return repr([(id(call.tool), *call[1:]) for call in calls])


def own_texts(call: Call) -> list[tuple[DataPath, str]]:
    """Return the texts among the arguments that do not come from an earlier result."""
    taken = {link.path for link in call.links}
    return [
        (path, value) for path, value in places(call.arguments) if type(value) is str and path not in taken
    ]


def _was_asked_for(path: str, texts: list[str]) -> bool:
    return any(not text.strip("./") or text.rpartition("/")[2] in path for text in texts)
