"""Replaces a staircase of cuts by a ramp, where a slope explains the values better.

line.py explains cuts, edges, costs and prices.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from runs.analysis.shifts import cutting
from runs.analysis.shifts.line import Floats, Integers, Line, Ramp, fit_flat

SHORTEST_RAMP = 8  # steps between points
SURCHARGE = 6.0  # a ramp has two ends to choose, so its price is a cut's and this much more
SMALL_STEP = 2.5  # times the noise: a smaller step cannot show that it is abrupt
NEARBY = 10  # points on each side of a cut that tell whether it is abrupt
ABRUPT = 10.0  # by how much a step must beat a slope there
WILD = 2.5  # times the noise: a value further from its level is pulled in before a ramp is fitted
KNOTS = 30  # positions tried for a ramp's ends: this many overall, and as many near its cuts


def find_ramps(lines: Sequence[Line], price: float) -> None:
    """Gives each line its own ramps, and then those that it shares with another line."""
    directions = {line: _gentle_directions(line) for line in lines}
    abrupt_points = set()
    for line in lines:
        for cut, direction in directions[line].items():
            if not direction:
                abrupt_points.add(int(line.points[cut]))
    steps = np.array(sorted(abrupt_points), np.intp)

    spans = set()
    for line in lines:
        ramps = []
        for edges in _staircases(line, directions[line], steps):
            ramps += _own_ramps(line, edges, price)
        for ramp in ramps:
            spans.add((int(line.points[ramp.start]), int(line.points[ramp.end])))
        if ramps:
            _apply(line, ramps, price)
            directions[line] = _gentle_directions(line)
    if not spans:
        return

    # In a noisy line a drift looks much like one step, so a quieter line decides.
    for line in lines:
        ramps = []
        for edges in _staircases(line, directions[line], steps):
            borrowed = _borrowed_ramp(line, edges, spans)
            if borrowed and _saving(line, edges, borrowed, price) > -ABRUPT:
                ramps.append(borrowed)
        if ramps:
            _apply(line, ramps, price)


def _own_ramps(line: Line, edges: Sequence[int], price: float) -> list[Ramp]:
    """The ramps that the line's own values pay for, within one staircase.

    If one ramp does not fit it all, the parts on each side of its longest level are tried.
    """
    ramp = _best_ramp(line, edges, _knots(edges))
    if ramp and _saving(line, edges, ramp, price) > SURCHARGE:
        return [ramp]
    if len(edges) == 3:
        return []
    longest = 1 + int(np.diff(edges[1:-1]).argmax())
    earlier = _own_ramps(line, edges[: longest + 2], price)
    later = _own_ramps(line, edges[longest:], price)
    return earlier + later


def _apply(line: Line, ramps: Sequence[Ramp], price: float) -> None:
    """Gives a line these ramps, and cuts anew what they leave unexplained."""
    for ramp in ramps:
        line.add_ramp(ramp)
    cutting.cut(line, price)


def _staircases(line: Line, directions: dict[int, int], steps: Integers) -> list[list[int]]:
    """Each run of gentle cuts in one direction, with the edges before and after it.

    A run is left out if other lines have an abrupt step, one of `steps`, at each of its cuts.
    """
    staircases = []
    for direction, run in groupby(line.cuts, directions.__getitem__):
        cuts = list(run)
        if direction and not all(_could_be_at(line, cut, steps) for cut in cuts):
            start, _ = line.around(cuts[0])
            _, stop = line.around(cuts[-1])
            staircases.append([start, *cuts, stop])
    return staircases


def _could_be_at(line: Line, cut: int, points: Integers) -> bool:
    """Whether a cut would fit about as well at one of these ascending points."""
    if not len(points):
        return False
    return bool(line.costs_of_moving(cut, line.points.searchsorted(points)).min() < ABRUPT)


def _gentle_directions(line: Line) -> dict[int, int]:
    """For each cut, 1 if it rises and -1 if it falls, or 0 if it is too abrupt for a slope."""
    directions = {}
    for cut in line.cuts:
        directions[cut] = 0
        if not _is_abrupt(line, cut):
            directions[cut] = int(np.sign(line.step(cut)))
    return directions


def _is_abrupt(line: Line, cut: int) -> bool:
    """Whether a step fits the points near a cut much better than a slope does."""
    if abs(line.step(cut)) < SMALL_STEP * line.noise[cut]:
        return False
    start, stop = line.around(cut)
    start = max(start, cut - NEARBY)
    stop = min(stop, cut + NEARBY)
    offsets = np.arange(stop - start) - (stop - start - 1) / 2
    gain_of_slope = offsets.dot(line.tamed[start:stop]) ** 2 / offsets.dot(offsets)
    return bool(line.rough_gain(start, cut, stop) - gain_of_slope / line.noise[cut] ** 2 > ABRUPT)


def _knots(edges: Sequence[int]) -> list[int]:
    """The positions at which a ramp over this staircase may start or end."""
    overall = np.linspace(edges[0], edges[-1] - 1, KNOTS)
    near_cuts = np.linspace(edges[1] - 2 * NEARBY, edges[-2] + 2 * NEARBY, KNOTS)
    knots = np.clip(np.concatenate([overall, near_cuts]), edges[0], edges[-1] - 1)
    return sorted(set(knots.astype(int).tolist()))


def _borrowed_ramp(line: Line, edges: Sequence[int], spans: set[tuple[int, int]]) -> Ramp | None:
    """A ramp over this staircase, between the usual ends of the ramps that cover it."""
    first_point = line.points[edges[1]]
    last_point = line.points[edges[-2]]
    covering = [span for span in spans if span[0] < first_point and last_point <= span[1]]
    if not covering:
        return None
    ends = line.points.searchsorted(np.median(covering, axis=0))
    return _best_ramp(line, edges, np.clip(ends, edges[0], edges[-1] - 1).tolist())


def _best_ramp(line: Line, edges: Sequence[int], knots: Sequence[int]) -> Ramp | None:
    """The ramp between two of the knots that fits the values best, by least squares."""
    first = edges[0]
    values = _without_wild_values(line, edges)
    values = values - values.mean()
    offsets = np.array(knots) - first
    start_indexes, end_indexes = np.nonzero(offsets - offsets[:, None] >= SHORTEST_RAMP)
    if not len(start_indexes):
        return None
    starts = offsets[start_indexes]
    ends = offsets[end_indexes]

    # A ramp's shape is 0 up to its start, then 1, 2 ... length, and stays at length.
    lengths = (ends - starts).astype(float)
    points_after = len(values) - 1 - ends
    shape_sums = lengths * (lengths + 1) / 2 + lengths * points_after
    shape_squares = lengths * (lengths + 1) * (2 * lengths + 1) / 6 + lengths**2 * points_after
    variances = shape_squares - shape_sums**2 / len(values)
    sums_so_far = np.concatenate([[0], np.cumsum(np.cumsum(values))])
    covariances = sums_so_far[starts] - sums_so_far[ends]

    best = (covariances**2 / variances).argmax()
    rise = covariances[best] / variances[best] * lengths[best]
    return Ramp(first + int(starts[best]), first + int(ends[best]), float(rise))


def _without_wild_values(line: Line, edges: Sequence[int]) -> Floats:
    """The values of a staircase, each held near its level."""
    parts = []
    for start, stop in pairwise(edges):
        level = line.flat(start, stop).level
        limit = WILD * line.noise[start:stop]
        parts.append(np.clip(line.values[start:stop], level - limit, level + limit))
    return np.concatenate(parts)


def _saving(line: Line, edges: Sequence[int], ramp: Ramp, price: float) -> float:
    """How much less a ramp costs than the staircase, if the ramp is priced as one cut."""
    positions = np.arange(edges[0], edges[-1])
    ramped = fit_flat(line.values[positions] - ramp.heights(positions), line.noise[positions])
    stepped_cost = sum(line.flat(start, stop).cost for start, stop in pairwise(edges))
    cuts = len(edges) - 2
    return stepped_cost + (cuts - 1) * price - ramped.cost
