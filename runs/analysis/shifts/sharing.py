"""Gathers the cuts of all lines into shifts, so that one cause gives one shift."""

from bisect import insort
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from runs.analysis.shifts import cutting, lingering
from runs.analysis.shifts.line import Floats, Integers, Line
from runs.analysis.shifts.noise import LEAST_NOISE, noise_of

MOVING_COST = 16.0  # the most that a line's cost may rise when its cut moves to another's point
FEWEST_TO_POOL = 3  # lines


class Member(NamedTuple):
    """A line that takes part in a shift, and its cut there."""

    line: Line
    cut: int


def share(lines: Sequence[Line], price: float) -> None:
    """Settles every cut at the point of a shift, starting with the clearest."""
    founders: list[tuple[float, Member]] = []
    for line in lines:
        for cut in line.cuts:
            start, stop = line.around(cut)
            founders.append((float(line.rough_gain(start, cut, stop)), Member(line, cut)))
    for _, (line, cut) in sorted(founders, key=itemgetter(0), reverse=True):
        if cut in line.cuts and cut not in line.settled:
            _found_shift(lines, int(line.points[cut]))
    for point in _cuts_of_the_average(lines, price):
        _found_shift(lines, point)
    for line in lines:
        cutting.prune(line, price)


def _found_shift(lines: Sequence[Line], point: int) -> None:
    """Makes a shift near a point, of all the lines that have a cut there or gain from one."""
    members = []
    for line in lines:
        cut = _cut_for(line, line.position_of(point))
        if cut is not None:
            members.append(Member(line, cut))
    if not members:
        return
    points = np.arange(point - cutting.REACH, point + cutting.REACH + 1)
    distances = np.abs(points - point) * 1e-9  # a tie goes to the nearer point
    best = (_costs_of_moving(members, points) + distances).argmin()
    _settle(members, int(points[best]))


def merge_neighbours(lines: Sequence[Line]) -> None:
    """Makes one shift of two, if their lines fit about as well with all their cuts on one point."""
    members_at = defaultdict(list)
    for line in lines:
        for cut, point in line.settled.items():
            members_at[point].append(Member(line, cut))
    earlier: list[Member] = []
    earlier_point = 0
    for point, members in sorted(members_at.items()):
        earlier_lines = {member.line for member in earlier}
        if earlier and earlier_lines.isdisjoint(member.line for member in members):
            points = np.arange(earlier_point, point + 1)
            costs = _costs_of_moving(earlier + members, points)
            if costs.min() < cutting.JOINING_PRICE:
                point = int(points[costs.argmin()])
                members = _settle(earlier + members, point)
        earlier = members
        earlier_point = point


def _settle(members: Sequence[Member], point: int) -> list[Member]:
    """Moves the members' cuts to a point, and returns the members as they then are."""
    moved = []
    for line, cut in members:
        position = line.position_of(point)
        line.cuts[line.cuts.index(cut)] = position
        line.settled.pop(cut, None)
        line.settled[position] = point
        moved.append(Member(line, position))
    return moved


def _cut_for(line: Line, position: int) -> int | None:
    """Gives a line a cut at a position, by moving one or adding one, if its values allow."""
    if position in line.settled or not 0 < position < len(line):
        return None
    if position in line.cuts:
        return position
    if line.is_spike[position]:
        return None
    start, stop = line.around(position)
    for neighbour in (start, stop):
        if _can_move(line, neighbour, position):
            line.cuts[line.cuts.index(neighbour)] = position
            return position
    if line.rough_gain(start, position, stop) < cutting.PROPOSING * cutting.JOINING_PRICE:
        return None
    if not (line.can_be_level(start, position) and line.can_be_level(position, stop)):
        return None
    if line.gain(start, position, stop) < cutting.JOINING_PRICE:
        return None
    insort(line.cuts, position)
    return position


def _can_move(line: Line, cut: int, position: int) -> bool:
    if cut in (0, len(line)) or cut in line.settled:
        return False
    start, stop = line.around(cut)
    if not (line.can_be_level(start, position) and line.can_be_level(position, stop)):
        return False
    if line.rough_gain(start, position, stop) < line.rough_gain(start, cut, stop) / 4:
        return False
    gain_there = line.gain(start, position, stop)
    return gain_there > max(cutting.JOINING_PRICE, line.gain(start, cut, stop) - MOVING_COST)


def _costs_of_moving(members: Sequence[Member], points: Integers) -> Floats:
    """What it would cost in all to move the members' cuts to each of these ascending points."""
    totals = np.zeros(len(points))
    for line, cut in members:
        totals += line.costs_of_moving(cut, line.points.searchsorted(points))
    return totals


def _cuts_of_the_average(lines: Sequence[Line], price: float) -> list[int]:
    """The points at which the lines' average residual shifts, though no line showed it alone."""
    if len(lines) < FEWEST_TO_POOL:
        return []
    length = max(line.points[-1] for line in lines) + 1
    sums = np.zeros(length)
    weights = np.zeros(length)
    for line in lines:
        sums[line.points] += line.residuals() / line.noise**2
        weights[line.points] += 1 / line.noise**2
    points = np.flatnonzero(weights)
    averages = sums[points] / weights[points]
    # What a night does to all lines does not average out, so the noise is measured again.
    measured = max(noise_of(np.abs(np.diff(averages))), LEAST_NOISE)
    noise = np.maximum(measured, weights[points] ** -0.5)
    average = Line(points, averages, noise, df=len(points), zero=-np.inf)
    lingering.cut_all([average], price)
    return [int(points[cut]) for cut in average.cuts]
