"""The numbers in a comparison's tables, each with its look and its link."""

import bisect
import math
from dataclasses import dataclass

from runs.analysis import wording
from runs.analysis.estimates import Estimate, mean
from runs.analysis.levels import Level

HEAT_STEPS = [math.log1p(size) for size in (0.02, 0.05, 0.10, 0.25)]


@dataclass
class Entry:
    """A number in a table, and the way to its runs."""

    text: str
    url: str
    style: str = ""
    tip: str = ""
    note: str = ""


@dataclass
class Row:
    """A table's row, with None where it has no number."""

    name: str
    entries: list[Entry | None]
    colour: int = 0


def value_entry(level: Level, decimals: int | None, url: str) -> Entry:
    entry = Entry(wording.number(level.mean, decimals), url)
    entry.tip = wording.count(len(level.values), "run")
    if level.error:
        entry.note = f"± {level.error:,g}"
    return entry


def arriving_entry(values: list[float], decimals: int | None, url: str) -> Entry:
    text = wording.number(mean(values), decimals)
    return Entry(text, url, "arriving", "Its run has not finished")


def ratio_entry(estimate: Estimate, url: str) -> Entry:
    tip: str = estimate.verdict
    if estimate.low:
        tip += f", 95% interval {wording.interval(estimate)}"
    tip += f"; {estimate.n} and {wording.count(estimate.baseline_n, 'run')}"
    return Entry(wording.ratio(estimate.ratio), url, estimate.verdict, tip)


def heat_entry(estimate: Estimate, url: str, higher_is_better: bool) -> Entry:
    """A ratio, coloured by its size."""
    entry = ratio_entry(estimate, url)
    if estimate.ratio is not None:
        step = bisect.bisect(HEAT_STEPS, estimate.size)
        if estimate.verdict == "inconclusive":
            step = min(step, 1)  # noise must not shout
        is_gain = (estimate.ratio > 1) == higher_is_better
        entry.style += f" gain{step}" if is_gain else f" loss{step}"
    return entry
