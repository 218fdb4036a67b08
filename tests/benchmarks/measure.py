"""What every benchmark shares: a ratio against a peer, taken in one run."""

import json
import time
from pathlib import Path
from typing import NamedTuple

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"


class Ratio(NamedTuple):
    what: str
    ours: float
    peer: float
    unit: str
    target: str

    def __str__(self):
        figures = f"ours {_figure(self.ours)}, peer {_figure(self.peer)} {self.unit}"
        return f"{self.what}\n    {figures}; ratio {self.ours / self.peer:.3g} (target: {self.target})"


def _figure(number):
    return f"{number:,.0f}" if number >= 1000 else f"{number:.4g}"


def best_of(*functions, rounds=7, calls=1):
    """Return the least seconds a call for each function. They take turns, so all meet the same noise."""
    best = [float("inf")] * len(functions)
    for _ in range(rounds):
        for index, function in enumerate(functions):
            start = time.perf_counter()
            for _ in range(calls):
                function()
            best[index] = min(best[index], (time.perf_counter() - start) / calls)
    return best


def corpus_schemas():
    """Return the parameter schemas of published tools, or none where the corpus is absent."""
    tools = [tool for path in sorted(CORPUS.glob("*-tools.json")) for tool in json.loads(path.read_bytes())]
    return [tool.get("parameters") or tool["inputSchema"] for tool in tools]
