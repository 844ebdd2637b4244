"""Turns the runs of a track into lines: one logarithm for each point, and its noise."""

import math
import statistics
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from runs.analysis.shifts.line import Floats, Integers, Line, lower_median
from runs.analysis.shifts.results import Lines

ZERO_GAP = 5.0  # a zero stands this far below the logarithm of the line's least other value
MEAN_STEP = 2 / math.sqrt(math.pi)  # between two normal values with a deviation of one
WILD_STEP = 4.0  # a step of this many median steps is a shift or an outlier, and not noise
DF_PER_STEP = 0.5  # neighbouring steps share a point, and the largest are left out
ASSUMED_NOISE = 0.01  # counts as one degree of freedom, so it matters only in short tracks
LEAST_NOISE = 0.001
BORROWED_DF = 3  # how much the other lines count toward a line's noise
FEW_STEPS = 8  # with fewer, most steps may be shifts, and repetitions tell which
BLOCK = 40  # steps from which the noise of one part of a long line is judged
NOISIER = 1.5  # a block with this many times the line's noise is given its own


class Readings(NamedTuple):
    """The points that a line has."""

    points: Integers
    logs: Floats  # of the median run at each
    runs: Integers  # how many at each
    run_noise: float  # between the runs of one point; 0 without repetitions
    run_df: int
    zero: float

    @property
    def repetition_variances(self) -> Floats:
        """The variance of each point that its repetitions account for."""
        return self.run_noise**2 / self.runs


class Spread(NamedTuple):
    """An estimate of a point's noise, and the degrees of freedom that it rests on."""

    noise: float
    df: float


def read(lines: Lines) -> list[Line | None]:
    """A Line for each line of the input, or None for one that has no values."""
    if len({len(line) for line in lines}) > 1:
        raise ValueError("The lines of a track must all have the same number of points.")
    readings = {index: _readings(line) for index, line in enumerate(lines) if any(map(len, line))}
    spreads = {index: _spread(readings[index]) for index in readings}
    known = [spread.noise for spread in spreads.values() if spread.df]
    others = Spread(0, 0)
    if len(known) > 1:
        others = Spread(statistics.median(known), min(BORROWED_DF, len(known) - 1))

    result: list[Line | None] = [None] * len(lines)
    for index in readings:
        result[index] = _line(readings[index], spreads[index], others)
    return result


def noise_of(steps: Floats) -> float:
    """The standard deviation of values that lie these distances apart, ignoring wild ones."""
    if not len(steps):
        return 0.0
    ordinary = steps[steps <= WILD_STEP * lower_median(steps)]
    return float(ordinary.mean()) / MEAN_STEP


def _readings(line: Sequence[Sequence[float]]) -> Readings:
    counts = np.fromiter(map(len, line), np.intp)
    values = np.fromiter(chain.from_iterable(line), np.float64)
    if not np.isfinite(values).all() or values.min() < 0:
        raise ValueError("The values of a track must be finite, and not negative.")
    positive = values > 0
    logs = np.zeros(len(values))
    zero = 0.0
    if positive.any():
        zero = math.log(values[positive].min()) - ZERO_GAP
        logs = np.log(values, out=np.full(len(values), zero), where=positive)

    points = np.flatnonzero(counts)
    runs = counts[points]
    if len(values) == len(points):
        return Readings(points, logs, runs, 0.0, 0, zero)

    owners = np.repeat(points, runs)
    repeats = (owners[1:] == owners[:-1]) & (positive[1:] | positive[:-1])
    run_steps = np.abs(np.diff(logs))[repeats]
    ordered = logs[np.lexsort((logs, owners))]
    firsts = np.cumsum(runs) - runs
    lower = ordered[firsts + (runs - 1) // 2]
    upper = ordered[firsts + runs // 2]
    medians = np.where(lower == zero, upper, (lower + upper) / 2)
    return Readings(points, medians, runs, noise_of(run_steps), len(run_steps), zero)


def _spread(readings: Readings) -> Spread:
    """A line's noise, from the steps between its neighbouring points."""
    is_zero = readings.logs == readings.zero
    # Two zeros agree exactly, which says nothing about the other values.
    steps = np.abs(np.diff(readings.logs))[~(is_zero[1:] & is_zero[:-1])]
    if len(steps) < FEW_STEPS:
        plausible = ZERO_GAP
        if readings.run_df:
            plausible = WILD_STEP * max(MEAN_STEP * readings.run_noise, ASSUMED_NOISE)
        steps = steps[steps < plausible]
    noise = max(noise_of(steps), _resolution(readings.logs) / 2)
    return Spread(noise, DF_PER_STEP * len(steps))


def _resolution(logs: Floats) -> float:
    """The distance between the values of a coarse line, such as small counts, or else 0.

    Such a line mostly repeats its value exactly, so its steps would say that it has no noise.
    It shows its resolution when it flickers to another value and back.
    """
    steps = np.diff(logs)
    flickers = np.abs(steps[1:])[(logs[2:] == logs[:-2]) & (steps[1:] != 0)]
    if len(flickers) < 3 or (steps == 0).mean() < 1 / 3:
        return 0.0
    return lower_median(flickers)


def _line(readings: Readings, own: Spread, others: Spread) -> Line:
    """Joins what neighbours, repetitions and the other lines say about a line's noise."""
    repetition_variances = readings.repetition_variances
    usual_repetition_variance = float(repetition_variances.mean())
    assumed = Spread(ASSUMED_NOISE, 1)
    if readings.run_df > 1:
        assumed = Spread(math.sqrt(usual_repetition_variance), 1)

    # Quiet lines do not vouch for a noisy one.
    borrowed = Spread(max(others.noise, own.noise), others.df)
    sources = [own, borrowed, assumed]
    df = sum(source.df for source in sources)
    variance = sum(source.df * source.noise**2 for source in sources) / df
    variance *= 1 + 2 / df  # a noise that is little known is taken to be larger

    between_points = max(variance - usual_repetition_variance, LEAST_NOISE**2)
    noise = np.sqrt(between_points + repetition_variances)
    _raise_noisy_parts(noise, readings.logs)
    return Line(readings.points, readings.logs, noise, df + readings.run_df, readings.zero)


def _raise_noisy_parts(noise: Floats, logs: Floats) -> None:
    """Raises the noise wherever a long line is much noisier than it usually is."""
    steps = np.abs(np.diff(logs))
    if len(steps) < 2 * BLOCK:
        return
    starts = np.append(np.arange(0, len(steps) - BLOCK, BLOCK // 2), len(steps) - BLOCK)
    blocks = np.sort(steps[starts[:, None] + np.arange(BLOCK)])
    block_noises = blocks[:, BLOCK // 2]  # the median step of normal noise is near its deviation
    noisier = block_noises > NOISIER * noise[starts]
    for start, block_noise in zip(starts[noisier], block_noises[noisier], strict=True):
        part = noise[start : start + BLOCK + 1]
        np.maximum(part, block_noise, out=part)
