"""Every rule of every check, by name. The settings and the docs' tables are made from this."""

from __future__ import annotations

from pytest_needle.checks import calls, experiments, providers, recordings, schema, snapshots
from pytest_needle.model.rule import Rule, by_name

# These speak of the search itself, so no check of a trace gives them.
FLAKY = Rule(
    "flaky",
    "fuzz",
    "warning",
    "a failure did not repeat in a fresh worker",
    "look for a dependence on time, chance or the order of calls",
)
UNFINISHED = Rule(
    "unfinished",
    "fuzz",
    "warning",
    "a call waits for something that cannot run in a forked worker, such as a process pool",
)
BROKEN_REFERENCE = Rule(
    "broken-reference",
    "fuzz",
    "warning",
    "a line that no call has shown to fail names something that does not exist, calls a function wrongly, "
    "does not await a coroutine, or lacks the `f` of an f-string",
    "mend this line",
)
NOT_EXERCISED = Rule(
    "not-exercised", "fuzz", "warning", "no call did the tool's work, so the item is skipped"
)

RULES: dict[str, Rule] = {
    **schema.RULES,
    **providers.RULES,
    **snapshots.RULES,
    **recordings.RULES,
    **calls.RULES,
    **experiments.RULES,
    **by_name(FLAKY, UNFINISHED, BROKEN_REFERENCE, NOT_EXERCISED),
}
