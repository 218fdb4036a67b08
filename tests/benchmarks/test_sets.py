"""Each label of the fault benchmark is true: its witness is valid, and does what the label says."""

import contextlib
import functools
import operator
import sys
from pathlib import Path

import jsonschema
import pytest

from needle import Toolbox
from needle.inspection import record_of

sys.path.append(str(Path(__file__).parent))

from fault_sets import FAULT_KINDS, SETS, Symptom, alarm, load_tools, read_labels, set_names

LABELS = {name: read_labels(name) for name in set_names()}
each_set = pytest.mark.parametrize("name", LABELS, ids="{}/".format)


def each_label(*kinds):
    cases = [
        pytest.param(name, tool, each, id=f"{name}/{tool}")
        for name, labels in LABELS.items()
        for tool, label in labels.items()
        for each in (label, *label.others)
        if each.kind in kinds
    ]
    return pytest.mark.parametrize(("name", "tool", "label"), cases)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(SETS), *sys.path])


@functools.cache
def homes(name):
    return {tool: function.__module__ for tool, function in load_tools(name).items()}


def filled(value, results):
    """Replace each reference to an earlier result with its value."""
    if isinstance(value, list):
        return [filled(item, results) for item in value]
    if not isinstance(value, dict):
        return value
    if "$result" in value:
        return functools.reduce(operator.getitem, value["$result"], results)
    return {key: filled(item, results) for key, item in value.items()}


@contextlib.contextmanager
def exceptions_in(name):
    """Collect each exception that passes through a set's code, so that a swallowed one shows too."""
    seen = set()

    def trace(frame, event, argument):
        if event == "exception":
            seen.add(Symptom.of("crash", argument[0].__name__))
        return trace if frame.f_code.co_filename.startswith(str(SETS / name)) else None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield seen
    finally:
        sys.settrace(previous)


def prepare(name, calls):
    """Make all calls but the last on fresh state. Return the last, validated and ready to be made."""
    tools = load_tools(name, {homes(name)[call["tool"]] for call in calls})
    box = Toolbox([tools[tool] for tool in {call["tool"] for call in calls}], strict=True)
    results = []

    def ready(call):
        arguments = filled(call["arguments"], results)
        jsonschema.validate(arguments, record_of(tools[call["tool"]]).accepted_schema)
        return functools.partial(box.call, call["tool"], arguments)

    for call in calls[:-1]:
        result = ready(call)()
        assert result.ok, f"{call['tool']}: {result.exception or result.content}"
        results.append(result.data)
    return ready(calls[-1])


@each_set
def test_every_tool_has_a_label(name):
    assert homes(name).keys() == LABELS[name].keys()


@each_set
def test_set_is_large_and_mixed(name):
    kinds = [label.kind for label in LABELS[name].values()]
    faults = len(kinds) - kinds.count("sound")
    assert set(kinds) == {*FAULT_KINDS, "sound"}
    assert faults >= 60
    assert kinds.count("sound") >= 40
    shares = [kinds.count(kind) / faults for kind in FAULT_KINDS]
    # One set leans to the faults that need other calls first.
    meant = [1 / 5, 1 / 2, 1 / 3] if name == "third" else [1 / 3, 1 / 2, 1 / 6]
    assert shares == pytest.approx(meant, abs=0.05)


@each_label("sound")
def test_sound_witness_succeeds(name, tool, label):
    assert label.witness[-1]["tool"] == tool
    result = prepare(name, label.witness)()
    assert result.ok, result.exception or result.content


@each_label(*FAULT_KINDS)
def test_faulty_witness_shows_its_fault(name, tool, label):
    assert label.witness[-1]["tool"] == tool
    assert (len(label.witness) > 1) == (label.kind == "sequence")
    last_call = prepare(name, label.witness)
    if label.symptom.rule != "hang":
        with exceptions_in(name) as seen:
            result = last_call()
        assert label.symptom in {*alarm(result.exception), *seen}
