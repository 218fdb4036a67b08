"""Finding a constraint that would remove a fault, and checking it by fuzzing."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

from needle.inspection import Schema, format_path, subschemas_at, validator
from pytest_needle.execution.context import RunContext
from pytest_needle.execution.executor import Executor
from pytest_needle.fuzz.budget import Budget
from pytest_needle.fuzz.findings.confirm import is_same
from pytest_needle.fuzz.search import Search
from pytest_needle.fuzz.single_calls import SingleCalls
from pytest_needle.fuzz.slots.tree import SchemaCache
from pytest_needle.fuzz.tool_search import ToolSearch
from pytest_needle.model.data import ABSENT, DataPath, get, is_absurd, name_at, places, put
from pytest_needle.model.fault import Case
from pytest_needle.model.values import words_of
from pytest_needle.source.usage import Use

_RULES = ("crash", "hang", "died", "property", "bad-result")
# These are mistakes in the code. A constraint could only keep calls away from them.
_NEVER_THE_INPUTS = ("AttributeError", "NameError", "UnboundLocalError", "TypeError", "ValidationError")
_COUNTS = frozenset(
    {"count", "size", "limit", "page", "per", "number", "num", "n", "k", "length", "width", "height", "depth"}
    | {"index", "quantity", "qty", "people", "max", "top", "duration", "interval", "window", "capacity"}
)
_SIGNED = frozenset({"degree", "radian", "coordinate", "value", "point", "cent", "celsiu", "offset", "delta"})
_MOST_TRIALS = 3
_LEAST_CALLS, _MOST_CALLS, _SECONDS, _PATIENCE = 50, 300, 3.0, 1 / 3
# Past this a bound is no advice: the calls just under it are as bad in other ways.
_LARGEST_LIMIT = 10**7
_MOST_CHOICES = 6
_KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "min_length": "minLength",
    "max_length": "maxLength",
    "min_items": "minItems",
    "max_items": "maxItems",
    "unique_items": "uniqueItems",
    "min_properties": "minProperties",
}
# The class that a text is parsed with shows which type it should have had.
_FORMATS = {"date": "date", "datetime": "date-time", "UUID": "uuid"}


class Constraint(NamedTuple):
    spelling: str
    keywords: Schema


def suggestion(
    case: Case, search: ToolSearch, context: RunContext, cache: SchemaCache, end: float
) -> str | None:
    """Return advice, if one constraint refuses every failing input, and fuzzing under it finds no other."""
    fault = case.fault
    if len(case.calls) > 1 or case.is_flaky or case.is_absurd or case.calls[0].replies:
        return None
    if search.tool.is_remote:  # The advice is spelt in Python, and each trial would start a server.
        return None
    if fault.severity != "error" or fault.exception in _NEVER_THE_INPUTS or fault.rule.name not in _RULES:
        return None
    smallest, trials = case.calls[0].arguments, 0
    suspect = search.tally.suspects.get(fault.key)
    failing = [smallest, *(suspect.inputs if suspect else ())]
    for path, value in places(smallest):
        nodes = subschemas_at(search.schema, path)
        good = [get(arguments, path) for arguments in search.successes]
        use = search.hints.use(name_at(path))
        for constraint in _constraints(value, good, use, nodes[0]) if nodes else ():
            if monotonic() >= end:
                return None
            narrowed = copy.deepcopy(search.schema)
            for node in subschemas_at(narrowed, path):
                node.update(constraint.keywords)
            accepts = validator(narrowed).is_valid
            if any(map(accepts, failing)) or not _suits(constraint, path, search, accepts):
                continue
            if _is_gone(
                case, search, ToolSearch(search.tool, search.options, context, cache, narrowed), path, context
            ):
                spelling = constraint.spelling if search.tool.record else _for_pydantic(constraint.spelling)
                advice = f"give `{format_path(path).replace('[0]', '[*]')}` {spelling}"
                return f"{advice}: fuzzing with that constraint no longer finds this fault"
            if (trials := trials + 1) == _MOST_TRIALS:
                return None
    return None


def _suits(
    constraint: Constraint, path: DataPath, search: ToolSearch, accepts: Callable[[Any], bool]
) -> bool:
    """Whether a constraint keeps all that the parameter is meant to take."""
    if not search.successes or ("uniqueItems" in constraint.keywords and not search.tool.record):
        return False
    base = next((each for each in search.successes if get(each, path) is not ABSENT), None)
    stated = [
        node["default"] for node in subschemas_at(search.schema, path) if node.get("default") is not None
    ]
    if len(path) == 1:
        stated += search.examples().get(path[0], ())
    meant = [put(base, path, value) for value in stated] if base else []
    if any(search.accepts(arguments) and not accepts(arguments) for arguments in meant):
        return False
    # A negative count that gave an answer did so by accident. A negative divisor or latitude did not.
    working = (each for each in search.successes if not is_absurd(each))
    return "format" in constraint.keywords or _is_a_count(name_at(path)) or all(map(accepts, working))


def _is_a_count(name: str) -> bool:
    is_plural = name.endswith("s") and words_of(name)[-1:] != (name.lower().rpartition("_")[2],)
    return not _COUNTS.isdisjoint(words_of(name)) or (is_plural and _SIGNED.isdisjoint(words_of(name)))


def _is_gone(case: Case, search: ToolSearch, trial: ToolSearch, path: DataPath, context: RunContext) -> bool:
    """A constraint that keeps calls from the faulty line, or from using the parameter, only hides it."""
    trial.start_from(search, case.calls[0].arguments, path)
    calls = min(_MOST_CALLS, max(search.tally.counts.total(), _LEAST_CALLS))
    budget = Budget(replace(search.options, calls=calls, time=_SECONDS), search.prepared.timeout * _PATIENCE)

    def recurs() -> bool:
        suspects = trial.tally.suspects.values()
        return any(is_same(case.fault, each.fault) and not each.is_absurd for each in suspects)

    with Executor([trial.prepared], context, around="each call", shares_worker=True) as executor:
        Search({trial.tool: trial}, SingleCalls(trial), executor, budget, trial.tool).run(recurs)
    lines = trial.hints.lines
    is_run = all(
        lines.statement(frame[:2]) in lines.reached
        for frame in case.fault.frames[-1:]
        if case.fault.exception
    )
    is_used = any(get(arguments, path) not in (ABSENT, None) for arguments in trial.successes)
    return is_run and is_used and not recurs()


def _for_pydantic(spelling: str) -> str:
    """The other frameworks take pydantic's `Field`."""
    return re.sub(r"_(?:items|properties)=", "_length=", spelling)


def _constraints(value: Any, good: list[Any], use: Use, node: Schema) -> Iterator[Constraint]:
    """Yield the weakest first: it takes away the fewest good calls. `good` has the values that succeeded."""
    if type(value) in (int, float):
        yield from _bounds(value, [other for other in good if type(other) in (int, float)], node)
    elif type(value) in (str, list):
        unit = "length" if type(value) is str else "items"
        sizes = [len(other) for other in good if type(other) is type(value)]
        least = min(sizes, default=1)
        yield from (_field(**{f"min_{unit}": size}) for size in dict.fromkeys((1, least)) if 0 < size <= 3)
        if sizes and max(sizes) < len(value):
            yield _field(**{f"max_{unit}": len(value) - 1})
    elif type(value) is dict:
        yield _field(min_properties=1)
    # With few successes to go by, fuzzing would not show that distinct items can fail as well.
    if type(value) is list and len(value) <= 3 and len(good) >= 20:
        yield _field(unique_items=True)
    if type(value) is str:
        yield from _types(use, sorted({other for other in good if type(other) is str}))


def _bounds(value: float, good: list[float], node: Schema) -> Iterator[Constraint]:
    is_real = "number" in str(node.get("type", node.get("anyOf")))
    if value < 0 and value == node.get("minimum"):  # The schema means to admit negative values.
        yield _field(gt=value) if is_real else _field(ge=value + 1)
    yield _field(ge=0)
    yield _field(gt=0) if is_real else _field(ge=1)
    # An upper bound is no remedy for a fault at one value, with good calls beyond it.
    if 0 < value <= _LARGEST_LIMIT and all(other <= value for other in good):
        whole = value - 1 if value <= 1000 else 10 ** (len(str(int(value) - 1)) - 1)
        upper = {"lt": value} if is_real else {"le": whole}
        yield _field(**upper)
        yield _field(ge=0, **upper)
    if good and not is_real and max(good) - min(good) + 1 == len(set(good)) > 3:
        yield _field(ge=min(good), le=max(good))


def _types(use: Use, good: list[str]) -> Iterator[Constraint]:
    beside = {label for _, label in use.related}
    # The type would read a small `t` or `z`, which the tool's own parsing does not.
    for name in [name for name in _FORMATS if name in beside] + (["date"] if "strptime" in use.calls else []):
        yield Constraint(
            f"the type `{name}` in place of parsing it", {"format": _FORMATS[name], "pattern": "^[^tz]*$"}
        )
    if 1 < len(good) <= _MOST_CHOICES and set(good) <= {constant for _, constant in use.constants}:
        yield Constraint(f"the type `Literal{json.dumps(good, ensure_ascii=False)}`", {"enum": good})


def _field(**keywords: Any) -> Constraint:
    spelling = ", ".join(f"{name}={value}" for name, value in keywords.items())
    return Constraint(f"Field({spelling})", {_KEYWORDS[name]: value for name, value in keywords.items()})
