"""A line while it is being fitted, and the cost by which fits are compared.

A position is an index into the line's own values, which may lack some of the track's points. A cut
is the position at which a new level starts. Edges are cuts, or the line's two ends. A fit's cost is
how unlikely it makes the values, and a cut is kept only if it saves more cost than its price.
"""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

TAIL_DF = 4  # noise is taken to follow Student's t with this many degrees of freedom
TAIL_WIDTH = 2.8  # those degrees of freedom times the square of its scale, for a noise of one
AGREEMENT = 4.0  # two points agree if they are within this many times the noise
VERY_FAR = 12.0  # times the noise: chance seldom takes a point this far
SPIKE_COST = 100.0  # of starting a level on a point that is very far from both its neighbours
TAMING = 1.5  # times the noise: how far a tamed value may lie from its neighbours' median


class Flat(NamedTuple):
    """The level that fits a stretch best, and the cost of that fit."""

    level: float
    cost: float


class Ramp(NamedTuple):
    """A slope between two positions of a line."""

    start: int
    end: int
    rise: float

    def heights(self, positions: Integers) -> Floats:
        """How much of the rise has happened at each position."""
        return self.rise * np.clip((positions - self.start) / (self.end - self.start), 0, 1)


def costs(distances: Floats) -> Floats:
    """Twice the negative log likelihood of each distance, given in units of the noise.

    It grows only as a logarithm, so one wild point cannot pay for a cut.
    """
    return (TAIL_DF + 1) * np.log1p(distances * distances / TAIL_WIDTH)


def lower_median(values: Floats) -> float:
    """The middle value, or the lower of the two middle ones."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])


def fit_flat(values: Floats, noise: Floats) -> Flat:
    """Finds the level of least cost by reweighting, starting from the median."""
    level = lower_median(values)
    widths = TAIL_WIDTH * noise * noise
    for _ in range(2):
        distances = values - level
        weights = 1 / (widths + distances * distances)
        level += float(weights.dot(distances) / weights.sum())
    return Flat(level, float(costs((values - level) / noise).sum()))


class Line:
    """The logarithms of one line, without its missing points, and the fit so far.

    A position is an index into these arrays, and a point is an index into the track. A cut is
    the position at which a new level starts.
    """

    def __init__(self, points: Integers, logs: Floats, noise: Floats, df: float, zero: float):
        self.points = points
        self.logs = logs
        self.noise = noise  # at each position, as it bears on a level
        self.correlation = 0.0  # of the noise at neighbouring positions
        self._step_noise = noise
        self.df = df  # of the estimate of the noise
        self.zero = zero  # the logarithm that stands for a value of zero
        self.cuts: list[int] = []
        self.settled: dict[int, int] = {}  # for a cut that belongs to a shift, the shift's point
        self.ramps: list[Ramp] = []
        self.trend = np.zeros(len(logs))  # the sum of the ramps
        self._set_values(logs)

    def __len__(self) -> int:
        return len(self.logs)

    def add_ramp(self, ramp: Ramp) -> None:
        """Takes a slope out of the values, so that flat levels fit what remains."""
        self.ramps.append(ramp)
        self.trend = self.trend + ramp.heights(np.arange(len(self)))
        self._set_values(self.logs - self.trend)

    def set_correlation(self, correlation: float) -> None:
        """Raises the noise to that of independent points that would fix a level as poorly."""
        self.correlation = correlation
        self.noise = self.scatter() * math.sqrt((1 + correlation) / (1 - correlation))
        self._set_values(self.values)

    def scatter(self) -> Floats:
        """The standard deviation of each single point. Steps understate it, if noise lingers."""
        return self._step_noise / math.sqrt(1 - self.correlation)

    def _set_values(self, values: Floats) -> None:
        self.values = values
        self._flats: dict[tuple[int, int], Flat] = {}
        # Single wild points are pulled in. Steps, and pairs of points, are kept.
        medians = _medians_of_three(values)
        self.tamed = np.clip(values, medians - TAMING * self.noise, medians + TAMING * self.noise)
        self.is_spike = np.abs(values - medians) > VERY_FAR * self.noise
        self._weights: Any = np.concatenate([[0], np.cumsum(self.noise**-2)])
        self._sums: Any = np.concatenate([[0], np.cumsum(self.tamed * self.noise**-2)])

    def flat(self, start: int, stop: int) -> Flat:
        """The best single level for these positions."""
        if (start, stop) not in self._flats:
            self._flats[start, stop] = fit_flat(self.values[start:stop], self.noise[start:stop])
        return self._flats[start, stop]

    def can_be_level(self, start: int, stop: int) -> bool:
        """Whether these positions are enough for a level: three points, or two that agree."""
        if stop - start != 2:
            return stop - start > 2
        return bool(
            abs(self.values[start] - self.values[start + 1]) < AGREEMENT * self.noise[start]
        )

    def gain(self, start: int, cut: int, stop: int) -> float:
        """How much a cut lowers the cost of these positions."""
        apart = self.flat(start, cut).cost + self.flat(cut, stop).cost
        return self.flat(start, stop).cost - apart

    def rough_gain(
        self, start: int | Integers, cut: int | Integers, stop: int | Integers
    ) -> Floats:
        """A quick stand-in for `gain`, by least squares on the tamed values. It takes arrays."""
        left_weight = self._weights[cut] - self._weights[start]
        right_weight = self._weights[stop] - self._weights[cut]
        left_mean = (self._sums[cut] - self._sums[start]) / left_weight
        right_mean = (self._sums[stop] - self._sums[cut]) / right_weight
        return (right_mean - left_mean) ** 2 / (1 / left_weight + 1 / right_weight)

    def costs_of_moving(self, cut: int, positions: Integers) -> Floats:
        """What it would cost to move a cut to each of these ascending positions.

        The cost is infinite if a level would be left with fewer than two points.
        """
        start, stop = self.around(cut)
        allowed = np.minimum(np.maximum(positions, start + 2), stop - 2)
        first = min(allowed[0], cut)
        values = self.values[first : max(allowed[-1], cut)]
        noise = self.noise[first : first + len(values)]
        as_left = costs((values - self.flat(start, cut).level) / noise)
        as_right = costs((values - self.flat(cut, stop).level) / noise)
        totals = np.concatenate([[0], (as_left - as_right).cumsum()])
        extra = totals[allowed - first] - totals[cut - first]
        extra += np.where(self.is_spike[allowed], SPIKE_COST, 0)
        return np.where((start + 2 <= positions) & (positions <= stop - 2), extra, np.inf)

    def around(self, position: int) -> tuple[int, int]:
        """The nearest cuts, or ends of the line, strictly before and after a position."""
        earlier = bisect_left(self.cuts, position)
        later = bisect_right(self.cuts, position)
        start = self.cuts[earlier - 1] if earlier else 0
        stop = self.cuts[later] if later < len(self.cuts) else len(self)
        return start, stop

    def step(self, cut: int) -> float:
        """How much the level rises at a cut."""
        start, stop = self.around(cut)
        return self.flat(cut, stop).level - self.flat(start, cut).level

    def stretches(self) -> list[tuple[int, int]]:
        """The start and stop of each level."""
        return list(pairwise([0, *self.cuts, len(self)]))

    def position_of(self, point: int) -> int:
        """The position of a point, or of the next one that the line has."""
        return int(self.points.searchsorted(point))

    def residuals(self) -> Floats:
        """How far each value lies above its level."""
        residuals = self.values.copy()
        for start, stop in self.stretches():
            residuals[start:stop] -= self.flat(start, stop).level
        return residuals


def _medians_of_three(values: Floats) -> Floats:
    """The median of each value and its two neighbours. At an end, the one neighbour."""
    if len(values) < 3:
        return values
    padded = np.concatenate([values[1:2], values, values[-2:-1]])
    lower = np.minimum(padded[:-2], padded[2:])
    upper = np.maximum(padded[:-2], padded[2:])
    return np.clip(values, lower, upper)
