"""Cuts one line into levels. A cut stays only if it lowers the cost by more than its price."""

import math
from itertools import pairwise

import numpy as np

from runs.analysis.shifts.line import Line

JOINING_PRICE = 10.0  # of a cut at a point where another line has shown that something happened
PROPOSING = 0.6  # a cut is worth a closer look if its rough gain is this share of its price


def cut(line: Line, price: float) -> None:
    """Gives a line the cuts that its own values pay for."""
    line.cuts = _proposals(line, PROPOSING * price)
    _move_to_best_positions(line)
    prune(line, price)
    _move_to_best_positions(line)
    prune(line, price)


def _proposals(line: Line, least_gain: float) -> list[int]:
    """Splits the line again and again where two adjacent windows, of any width, differ most."""
    cuts = []
    stretches = [(0, len(line))]
    while stretches:
        start, stop = stretches.pop()
        if stop - start < 4:
            continue
        positions = np.arange(start + 2, stop - 1)
        widths = 2 ** np.arange(1, (stop - start).bit_length() + 1)[:, None]
        lefts = np.maximum(positions - widths, start)
        rights = np.minimum(positions + widths, stop)
        gains = line.rough_gain(lefts, positions, rights).max(axis=0)
        if gains.max() > least_gain:
            best = int(positions[gains.argmax()])
            cuts.append(best)
            stretches += [(start, best), (best, stop)]
    return sorted(cuts)


def _move_to_best_positions(line: Line) -> None:
    for index, position in enumerate(line.cuts):
        start, stop = line.around(position)
        costs = line.costs_of_moving(start, position, stop)
        line.cuts[index] = start + 2 + int(costs[2:-2].argmin())


def prune(line: Line, price: float) -> None:
    """Removes cuts that do not pay, the worst first.

    Neighbouring cuts are also tried in pairs, so that leaving a level and returning to it pays
    for two cuts.
    """
    profits: dict[tuple[int, ...], float] = {}
    while line.cuts:
        edges = [0, *line.cuts, len(line)]
        singles = zip(edges, edges[1:], edges[2:], strict=False)
        pairs = zip(edges, edges[1:], edges[2:], edges[3:], strict=False)
        groups: list[tuple[int, ...]] = [*singles, *pairs]
        for group in groups:
            if group not in profits:
                profits[group] = _profit(line, group, price)
        worst = min(groups, key=profits.__getitem__)
        if profits[worst] > 0:
            return
        for position in worst[1:-1]:
            line.cuts.remove(position)
            line.settled.pop(position, None)


def _profit(line: Line, edges: tuple[int, ...], price: float) -> float:
    """What the cuts between the first and last of these edges gain, less their prices."""
    profit = line.flat(edges[0], edges[-1]).cost
    for start, stop in pairwise(edges):
        profit -= line.flat(start, stop).cost
    for position in edges[1:-1]:
        profit -= JOINING_PRICE if position in line.settled else price
    if len(edges) == 3 and not all(line.can_be_level(*stretch) for stretch in pairwise(edges)):
        # Below every real profit, yet in the same order, so that the weaker cut goes.
        return -1e9 + math.asinh(profit)
    return profit
