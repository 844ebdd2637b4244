"""Cuts one line into levels. A cut stays only if it lowers the cost by more than its price."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from runs.analysis.shifts.line import Integers, Line

JOINING_PRICE = 10.0  # of a cut at a point where another line has shown that something happened
PAIR_PRICE = 6.0  # extra, for a level of only two points: two strays agree now and then
REACH = 20  # how many positions a cut may move at a time
OBVIOUS = 5  # times its price: a cut that promises such a gain is kept without a closer look
OBVIOUS_POINTS = 10  # on each side, since a few wild points can promise any gain
PROPOSING = 0.6  # a cut is worth a closer look if its rough gain is this share of its price


def cut(line: Line, price: float) -> None:
    """Gives a line the cuts that its own values pay for."""
    if len(line) < 4:
        return
    line.cuts = _proposals(line, PROPOSING * price)
    prune(line, PROPOSING * price)
    _move_to_best_positions(line)
    prune(line, price)


def _proposals(line: Line, least_gain: float) -> list[int]:
    """Splits the line again and again where two adjacent windows, of any width, differ most."""
    positions, widths = _windows(len(line))
    lefts = np.maximum(positions - widths, 0)
    rights = np.minimum(positions + widths, len(line))
    gains = line.rough_gain(lefts, positions, rights)
    cuts = []
    stretches = [(0, len(line))]
    while stretches:
        start, stop = stretches.pop()
        if stop - start < 4:
            continue
        first, last = positions.searchsorted([start + 2, stop - 1])
        # Windows that reach over a cut are shortened to end there.
        reach_over = (lefts[first:last] < start) | (rights[first:last] > stop)
        stale = first + reach_over.nonzero()[0]
        lefts[stale] = np.maximum(lefts[stale], start)
        rights[stale] = np.minimum(rights[stale], stop)
        gains[stale] = line.rough_gain(lefts[stale], positions[stale], rights[stale])

        best = first + gains[first:last].argmax()
        if gains[best] > least_gain:
            between = np.arange(lefts[best] + 2, rights[best] - 1)
            position = int(between[line.rough_gain(lefts[best], between, rights[best]).argmax()])
            cuts.append(position)
            stretches += [(start, position), (position, stop)]
    return sorted(cuts)


@lru_cache(16)
def _windows(length: int) -> tuple[Integers, Integers]:
    """Where windows are compared, in order, and how wide they are. Wide ones lie further apart."""
    positions = []
    widths = []
    for power in range(1, length.bit_length() + 1):
        width = 2**power
        positions.append(np.arange(2, length - 1, max(1, width // 4)))
        widths.append(np.full(len(positions[-1]), width))
    order = np.concatenate(positions).argsort(kind="stable")
    return np.concatenate(positions)[order], np.concatenate(widths)[order]


def _move_to_best_positions(line: Line) -> None:
    for index, position in enumerate(line.cuts):
        nearby = np.arange(position - REACH, position + REACH + 1)
        line.cuts[index] = int(nearby[line.costs_of_moving(position, nearby).argmin()])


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
    for start, position, stop in zip(edges, edges[1:], edges[2:], strict=False):
        if _is_obvious(line, start, position, stop, price):
            return math.inf
    profit = line.flat(edges[0], edges[-1]).cost
    for start, stop in pairwise(edges):
        profit -= line.flat(start, stop).cost
        if stop - start == 2:
            profit -= PAIR_PRICE
    for position in edges[1:-1]:
        profit -= JOINING_PRICE if position in line.settled else price
    if len(edges) == 3 and not all(line.can_be_level(*stretch) for stretch in pairwise(edges)):
        # Below every real profit, yet in the same order, so that the weaker cut goes.
        return -1e9 + math.asinh(profit)
    return profit


def _is_obvious(line: Line, start: int, cut: int, stop: int, price: float) -> bool:
    """Whether a cut plainly pays. This spares a long line most of its fits."""
    if min(cut - start, stop - cut) < OBVIOUS_POINTS:
        return False
    step = line.flat(cut, stop).level - line.flat(start, cut).level
    return (step / line.noise[cut]) ** 2 * min(cut - start, stop - cut) / 2 > OBVIOUS * price
