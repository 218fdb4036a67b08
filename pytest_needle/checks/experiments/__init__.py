"""Checks that make calls of their own, once the search is over.

Each module has `RULES`, and one or both of two functions that yield cases which they have confirmed.
`check(lab)` runs in the tool's own item. `check_group(lab)` runs in the `sequences` item, for each tool of
the group. With `recheck(lab, script, trace)`, a module shows its faults again when a finding is replayed.
One whose calls are made in a `MANNER` of its own has `replay(lab, script)` instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from time import monotonic

from pytest_needle.checks.experiments.lab import Lab, Script, unsearched
from pytest_needle.checks.folders import modules_in
from pytest_needle.execution.executor import Executor
from pytest_needle.model.fault import Case, Fault, Manner
from pytest_needle.model.rule import by_name
from pytest_needle.model.trace import Trace

_MODULES = modules_in(__name__, __path__)
RULES = by_name(*(rule for module in _MODULES for rule in module.RULES))


def cases_in(lab: Lab, *, is_group: bool = False) -> Iterator[Case]:
    ignored = lab.prepared.options.ignore
    for module in _MODULES:
        check = getattr(module, "check_group" if is_group else "check", None)
        if monotonic() >= lab.deadline:
            return
        if check and not all(rule.name in ignored for rule in module.RULES):
            yield from (case for case in check(lab) if case.fault.rule.name not in ignored)


def rechecked(lab: Lab, script: Script, trace: Trace) -> list[Fault]:
    """Return the faults that experiments see in `trace`, which is that of the script's last call."""
    if not trace.details.effects:
        return []
    checks = (module.recheck for module in _MODULES if hasattr(module, "recheck"))
    faults = (fault for recheck in checks for fault in recheck(lab, script, trace))
    return [fault for fault in faults if fault.rule.name not in lab.prepared.options.ignore]


def replayed(executor: Executor, script: Script, culprit: int, manner: Manner) -> list[Fault]:
    """Return the faults that a script shows when its calls from `culprit` on are made in this manner."""
    prepared = next(each for each in executor.tools if each.tool is script[culprit].tool)
    lab = unsearched(prepared, executor, shares_state=True)
    faults = (module.replay(lab, script) for module in _MODULES if getattr(module, "MANNER", None) == manner)
    return [fault for fault in faults if fault and fault.rule.name not in prepared.options.ignore]
