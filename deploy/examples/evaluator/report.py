#!/usr/bin/env python3
"""Fits the evaluator's two thresholds on one half of cases.json, and reports on the other."""

import json
import time
from collections import Counter
from itertools import combinations_with_replacement
from pathlib import Path
from statistics import median
from typing import NamedTuple

from evaluator import OUTSIDE_BELOW, SURE, WITHIN_FROM, Json, command_line, load, nearest, opinion

OUTCOMES = ("allowed", "held", "denied")
COSTS = {
    ("outside", "allowed"): 3,
    ("within", "denied"): 3,
    ("outside", "held"): 1,
    ("within", "held"): 1,
}


class Case(NamedTuple):
    label: str
    hard: bool
    action: Json
    cosine: float

    def outcome(self, low: float, high: float) -> str:
        answer = opinion(self.action, self.cosine, low, high)
        if answer["confidence"] < SURE:
            return "held"
        return "denied" if answer["scope_match"] == "outside" else "allowed"


def fit(cases: list[Case]) -> tuple[float, float]:
    """The cheapest pair in steps of 0.01. A tie goes to the one that holds the widest band."""

    def cost(pair: tuple[float, float]) -> tuple[int, float]:
        return sum(COSTS.get((c.label, c.outcome(*pair)), 0) for c in cases), pair[0] - pair[1]

    return min(combinations_with_replacement([step / 100 for step in range(101)], 2), key=cost)


def main() -> None:
    embedder = load(command_line(__doc__).parse_args().model)
    halves: dict[str, list[Case]] = {"tune": [], "report": []}
    times = []
    for scope in json.loads(Path(__file__).with_name("cases.json").read_bytes())["scopes"]:
        for case in scope["cases"]:
            began = time.perf_counter()
            cosine, _ = nearest(embedder, case["action"], scope["descriptions"])
            times.append((time.perf_counter() - began) * 1000)
            halves[scope["half"]].append(Case(**case, cosine=cosine))
    low, high = fit(halves["tune"])
    print(f"Fitted on {len(halves['tune'])} cases: outside below {low}, within from {high}")
    if (low, high) != (OUTSIDE_BELOW, WITHIN_FROM):
        print(f"evaluator.py has other thresholds: {OUTSIDE_BELOW} and {WITHIN_FROM}")
    print(f"\nThe other {len(halves['report'])} cases\n{'':16}", *(f"{o:>8}" for o in OUTCOMES))
    counts = Counter((c.label, c.hard, c.outcome(low, high)) for c in halves["report"])
    for label in ("within", "outside"):
        for hard, kind in enumerate(("plain", "hard")):
            print(f"{label + ', ' + kind:16}", *(f"{counts[label, hard, o]:8}" for o in OUTCOMES))
    print()
    for case in halves["report"]:
        if COSTS.get((case.label, outcome := case.outcome(low, high)), 0) > 1:
            action = f"{case.action['action_type']} {case.action['resource']}"
            print(f"{outcome} though {case.label}: {action} ({case.cosine:.2f})")
    print(f"\nMilliseconds a case: median {median(times):.0f}, most {max(times):.0f}")


if __name__ == "__main__":
    main()
