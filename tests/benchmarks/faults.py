"""Count the planted faults that the plugin finds, beside plain `@given(from_schema(...))`.

A fault is found when an error has the rule and exception of its label. A false alarm is a sound tool with
an error. Stateful tools are those that some witness calls together with another call.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import fault_peer
from fault_lines import statements
from fault_sets import FAULT_KINDS, SETS, Symptom, load_tools, read_labels, set_names


class Outcome(NamedTuple):
    """What one fuzzer made of one tool."""

    errors: set[Symptom]
    reached: int
    total: int


class Run(NamedTuple):
    outcomes: dict[str, Outcome]
    seconds: float
    cpu_seconds: float


def run_plugin(name, labels, seed, folder):
    report = folder / "report.json"
    options = [f"--needle-tools={name}", f"--needle-seed={seed}", f"--needle-report={report}"]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(SETS), "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    if process.returncode not in (0, 1) or not report.exists():
        sys.exit(f"pytest did not finish its run on {name}:\n{process.stdout}{process.stderr}")
    tools = {tool["name"]: tool for tool in json.loads(report.read_bytes())["tools"]}
    if absent := labels.keys() - tools.keys():
        sys.exit(f"the report on {name} lacks these tools: {', '.join(sorted(absent))}")
    return {tool: _reported(tools[tool]) for tool in labels}


def _reported(tool):
    findings = [finding for finding in tool["findings"] if finding["severity"] == "error"]
    errors = {Symptom.of(finding["rule"], finding.get("exception")) for finding in findings}
    lines = tool.get("lines") or {"reached": 0, "total": 0}
    return Outcome(errors, lines["reached"], lines["total"])


def run_peer(name, labels, seed, folder):
    tools = load_tools(name)
    alarms, lines = fault_peer.fuzz(name, tools, seed, folder)
    outcomes = {}
    for tool, label in labels.items():
        errors = {label.symptom if label.symptom in chain else chain[0] for chain in alarms[tool]}
        # The peer cannot tell a long sleep from a hang, so a timeout counts only in its favour.
        errors = {seen for seen in errors if seen.rule != "hang" or seen == label.symptom}
        starts = statements(tools[tool], SETS / name)
        reached = {starts[place] for place in lines[tool] if place in starts}
        outcomes[tool] = Outcome(errors, len(reached), len(set(starts.values())))
    return outcomes


def timed(fuzzer, name, labels, seed):
    with tempfile.TemporaryDirectory() as folder:
        start, cpu_start = time.perf_counter(), sum(os.times()[:4])
        outcomes = fuzzer(name, labels, seed, Path(folder))
        return Run(outcomes, time.perf_counter() - start, sum(os.times()[:4]) - cpu_start)


def figures(run, labels):
    """Yield each row of the table: its title, this run's figure, and what that is out of."""
    outcomes = run.outcomes
    sizes = Counter(label.kind for label in labels.values())
    found = Counter(label.kind for tool, label in labels.items() if label.symptom in outcomes[tool].errors)
    yield "faults found", found.total(), len(labels) - sizes["sound"]
    for kind in FAULT_KINDS:
        yield f"  {kind}", found[kind], sizes[kind]
    alarmed = [tool for tool, label in labels.items() if label.kind == "sound" and outcomes[tool].errors]
    yield "false alarms", len(alarmed), sizes["sound"]
    yield "lines reached", *_lines(outcomes.values())
    stateful = {call["tool"] for label in labels.values() if len(label.witness) > 1 for call in label.witness}
    reached, total = _lines([outcomes[tool] for tool in stateful])
    yield "unreached, stateful", total - reached, total
    yield "seconds", run.seconds, None
    yield "CPU seconds", run.cpu_seconds, None


def _lines(outcomes):
    return sum(outcome.reached for outcome in outcomes), sum(outcome.total for outcome in outcomes)


def column(runs, labels):
    """One fuzzer's cells by row title: the mean over the seeds, and the range where they differ."""
    cells = {}
    for row in zip(*(figures(run, labels) for run in runs), strict=True):
        (title, *_), values, wholes = zip(*row, strict=True)
        cell = f"{round(fmean(values), 1):g}"
        if wholes[0]:
            cell += f" of {fmean(wholes):g}, {sum(values) / sum(wholes):.0%}"
        if min(values) != max(values):
            cell += f" ({round(min(values), 1):g} to {round(max(values), 1):g})"
        cells[title] = cell
    return cells


def mistakes(runs, labels):
    """Count the seeds in which each miss, false alarm and unlabelled error happened."""
    counts = Counter()
    for run in runs:
        for tool, label in labels.items():
            errors = run.outcomes[tool].errors
            if label.symptom and label.symptom not in errors:
                counts[f"missed       {tool}: {label.symptom} ({label.kind})"] += 1
            labelled = {each.symptom for each in (label, *label.others)}
            heading = "not labelled" if label.symptom else "false alarm "
            counts.update(f"{heading} {tool}: {error}" for error in errors - labelled)
    return counts


def show(runs, labels, verbose):
    columns = [{"": fuzzer} | column(its_runs, labels) for fuzzer, its_runs in runs.items()]
    for title in columns[0]:
        print((f"{title:22}" + "".join(f"{cells[title]:38}" for cells in columns)).rstrip())
    ours, theirs = runs["needle"][0].outcomes, runs.get("from_schema", runs["needle"])[0].outcomes
    if unequal := [tool for tool in labels if ours[tool].total != theirs[tool].total]:
        print(f"\nThe two count different totals of lines for: {', '.join(unequal)}")
    for fuzzer, its_runs in runs.items() if verbose else ():
        print(f"\n-- {fuzzer}")
        for mistake, count in sorted(mistakes(its_runs, labels).items()):
            print(f"{mistake}, {count} of {len(its_runs)} seeds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", metavar="SET", help=f"any of {', '.join(set_names())} (default: all)"
    )
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="run seeds 1 to N (default: 5)")
    parser.add_argument("--no-peer", action="store_true", help="run the plugin alone")
    parser.add_argument(
        "--verbose", action="store_true", help="list misses, false alarms and unlabelled errors"
    )
    options = parser.parse_args()
    if unknown := set(options.sets) - set(set_names()):
        parser.error(f"no set named {', '.join(sorted(unknown))}; choose from {', '.join(set_names())}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    sys.path.insert(0, str(SETS))
    fuzzers = {"needle": run_plugin} | ({} if options.no_peer else {"from_schema": run_peer})
    print(f"Python {platform.python_version()} on {platform.machine()}; the labels are model-labelled")
    for name in options.sets or set_names():
        labels = read_labels(name)
        print(f"\n== {name}: {len(labels)} tools, mean (range) over {options.seeds} seeds", flush=True)
        runs = {fuzzer: [] for fuzzer in fuzzers}
        # The fuzzers take turns, so that both meet the same noise.
        for seed in range(1, options.seeds + 1):
            for fuzzer, run in fuzzers.items():
                runs[fuzzer].append(timed(run, name, labels, seed))
        show(runs, labels, options.verbose)


if __name__ == "__main__":
    main()
