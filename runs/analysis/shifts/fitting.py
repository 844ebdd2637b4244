"""The steps of detection, in order."""

import math

from runs.analysis.shifts import drifting, lingering, lone_points, noise, sharing
from runs.analysis.shifts.line import Line
from runs.analysis.shifts.results import Lines

BASE_PRICE = 6.0


def fit(track: Lines) -> list[Line | None]:
    """Fits levels and ramps to every line that has values."""
    all_lines = noise.read(track)
    lines = [line for line in all_lines if line]
    if not lines:
        return all_lines
    # Each value is one more chance for noise to look like a shift.
    price = BASE_PRICE + 2 * math.log(sum(map(len, lines)))
    lingering.cut_all(lines, price)
    drifting.find_ramps(lines, price)
    sharing.share(lines, price)
    lone_points.separate(lines)
    return all_lines
