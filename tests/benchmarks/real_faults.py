"""Count the faults from public bug fixes that the plugin catches, beside plain `@given(from_schema(...))`.

A fault is caught when the faulty module has a finding that its fixed twin lacks. A set is a folder with
`faulty/`, `fixed/` and `key.json`. The environment needs `mcp`, httpx and requests.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

SETS = Path(__file__).parent / "real"

# The peer's calls go through `needle_call`, since it has no guard of its own. With no stand-ins its requests
# fail, as they would on a machine with no network.
PEER = """
import json
import hypothesis
from hypothesis_jsonschema import from_schema
from needle import ToolError

def test_all(request, needle_call):
    alarms = {}
    for tool in request.config.pluginmanager.get_plugin("needle-collection").run.tools:
        raised = alarms[tool.id] = []
        @hypothesis.seed(0)
        @hypothesis.settings(database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(from_schema(tool.accepted_schema))
        def draw(arguments):
            try:
                needle_call(tool.id, arguments)
            except (ToolError, *tool.refusals):
                pass
            except Exception as error:
                if "disguised" not in str(error):  # Only needle sees behind a catch-all.
                    raised.append(type(error).__name__)
        draw()
    with open("alarms.json", "w") as file:
        json.dump(alarms, file)
"""


def pytest_in_a_copy(folder, twin, cases, files, *options):
    """Return the JSON files that a run on one twin leaves, and the modules whose servers list no tools."""
    with tempfile.TemporaryDirectory() as scratch:
        project, home = Path(scratch, "project"), Path(scratch, "home")
        shutil.copytree(folder / twin, project / twin, copy_function=shutil.copyfile)
        (project / twin).chmod(0o700)
        home.mkdir()
        for name, text in files.items():
            (project / name).write_text(text)
        variables = {name: value for case in cases for name, value in (case.get("env") or {}).items()}
        targets = [f"--needle-tools={twin}.{case['module']}" for case in cases]
        process = subprocess.run(
            [sys.executable, "-m", "pytest", *targets, "--needle-report=report.json", *options],
            cwd=project,
            env={**os.environ, **variables, "HOME": str(home), "PYTEST_ADDOPTS": ""},
            capture_output=True,
            text=True,
        )
        if process.returncode not in (0, 1):
            sys.exit(f"pytest did not finish its run on {folder / twin}:\n{process.stdout}{process.stderr}")
        left = {path.name: json.loads(path.read_bytes()) for path in project.glob("*.json")}
        return left | {"unlisted": re.findall(rf"^ERROR \S+::{twin}\.(\w+):", process.stdout, re.MULTILINE)}


def by_needle(folder, twin, cases, seed):
    """Return each tool's findings as `(rule, severity, exception, message)`, by module and tool."""
    left = pytest_in_a_copy(folder, twin, cases, {"pyproject.toml": ""}, f"--needle-seed={seed}")
    found = defaultdict(dict)
    for module in left["unlisted"]:
        found[module]["server"] = [("unlisted", "error", None, "its server fails to list its tools")]
    for tool in left["report.json"]["tools"]:
        findings = [(f["rule"], f["severity"], f["exception"], f["message"]) for f in tool["findings"]]
        found[tool["id"].split(".")[1]][tool["name"]] = findings
    return found


def by_peer(folder, twin, cases, seed):
    files = {"pyproject.toml": "[tool.needle]\nstand_ins = false", "test_peer.py": PEER}
    left = pytest_in_a_copy(folder, twin, cases, files, "-m", "not needle")
    found = defaultdict(dict)
    for tool, raised in left["alarms.json"].items():
        findings = [("crash", "error", exception, exception) for exception in sorted(set(raised))]
        found[tool.split(".")[1]][tool.rpartition(".")[2]] = findings
    return found


def only_in(faulty, fixed):
    return [
        (tool, *finding)
        for tool, findings in faulty.items()
        for finding in findings
        if finding[0] != "not-exercised" and finding[:3] not in [other[:3] for other in fixed.get(tool, ())]
    ]


def measure(folder, fuzzer, options):
    cases = json.loads((folder / "key.json").read_bytes())
    cases = [case for case in cases if not options.only or case["module"] in options.only]
    if not cases:
        return
    started = time.perf_counter()
    faulty, fixed = (fuzzer(folder, twin, cases, options.seed) for twin in ("faulty", "fixed"))
    caught = {True: [], False: []}
    for case in cases:
        needs_answer = case.get("needs_intended_answer", case.get("rule", "") is None)
        findings = only_in(faulty[case["module"]], fixed[case["module"]])
        caught[needs_answer].append(bool(findings))
        if options.verbose and (findings or not needs_answer):
            print("caught" if findings else "MISSED", case["module"], "|", case["fault"])
            print("".join(f"    {finding}"[:240] + "\n" for finding in findings), end="")
    sound = {(module, tool): findings for module, tools in fixed.items() for tool, findings in tools.items()}
    errors = [name for name, findings in sound.items() if any(each[1] == "error" for each in findings)]
    warned = [name for name, findings in sound.items() if any(each[1] == "warning" for each in findings)]
    for name in dict.fromkeys(errors + warned) if options.verbose else ():
        print("".join(f"fixed twin {name}: {finding}"[:280] + "\n" for finding in sound[name]), end="")
    print(
        f"{folder.name}, {fuzzer.__name__}: caught {sum(caught[False])} of {len(caught[False])} that show by "
        f"themselves, and {sum(caught[True])} of {len(caught[True])} that need the intended answer; "
        f"of {len(sound)} tools listed in the fixed twins, {len(errors)} have an error and {len(warned)} a "
        f"warning; {time.perf_counter() - started:.0f} s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="folders (default: all under real/)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", metavar="MODULE", help="run just this case")
    parser.add_argument("--no-peer", action="store_true", help="run the plugin alone")
    parser.add_argument(
        "--verbose", action="store_true", help="list each case, and the fixed twins' findings"
    )
    options = parser.parse_args()
    for folder in options.sets or sorted(path.parent for path in SETS.glob("*/key.json")):
        for fuzzer in (by_needle,) if options.no_peer else (by_needle, by_peer):
            measure(folder, fuzzer, options)


if __name__ == "__main__":
    main()
