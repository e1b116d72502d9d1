"""Rounds, and the table that they end in."""

from statistics import median

FORM = "{:<58} {:>10} {:>10} {:>8}  {}"


def interleave(rounds, *contenders):
    """Calls each in every round, starting one further on each time. A list of results for each."""
    results = [[] for _ in contenders]
    for first in range(rounds):
        for step in range(len(contenders)):
            i = (first + step) % len(contenders)
            results[i].append(contenders[i]())
    return results


def each(results, name):
    return [getattr(result, name) for result in results]


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def heading(title, ours="Cordon", theirs=""):
    print("\n" + FORM.format(title, ours, theirs, "ratio" if theirs else "", "target"))


def row(label, ours, theirs=None, least=None, most=None, inverse=False):
    """Takes a figure for each round, and prints medians. The target is for the median of the
    rounds' ratios, or for the figure itself when there is nothing to compare it with."""
    judged, beside, ratio, unit, target = median(ours), "", "", "", ""
    if theirs:
        judged = median(b / a if inverse else a / b for a, b in zip(ours, theirs, strict=True))
        beside, ratio, unit = figure(median(theirs)), figure(judged) + "x", "x"
    if least is not None:
        target = f">= {least}{unit} " + ("met" if judged >= least else "MISSED")
    if most is not None:
        target = f"<= {most}{unit} " + ("met" if judged <= most else "MISSED")
    print(FORM.format("  " + label, figure(median(ours)), beside, ratio, target).rstrip())
