"""Allows for noise that lingers from one point to the next, and so looks like a short level."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from runs.analysis.shifts import cutting
from runs.analysis.shifts.line import Line

FEWEST_POINTS = 40  # that can tell lingering noise from shifts
WILD = 2.5  # times the noise: a residual is held within this
ROUNDS = 3  # false cuts hide some of the correlation, and each round removes more of them
ALONE = 3.5  # standard errors by which one line's correlation must exceed zero
TOGETHER = 1.5  # and the median of many lines, which share their nights
STRONGEST = 0.8


def cut_all(lines: Sequence[Line], price: float) -> None:
    """Cuts the lines, and cuts again with more noise wherever the residuals are correlated."""
    for line in lines:
        cutting.cut(line, price)
    long_lines = [line for line in lines if len(line) >= FEWEST_POINTS]
    for _ in range(ROUNDS):
        correlations = _higher_correlations(long_lines)
        if not correlations:
            return
        for line, correlation in correlations.items():
            line.set_correlation(min(correlation, STRONGEST))
            cutting.cut(line, price)


def _higher_correlations(lines: Sequence[Line]) -> dict[Line, float]:
    """Each line's own correlation or the usual one, where that is beyond chance and is news."""
    own = {line: _correlation(line) for line in lines}
    if not own:
        return {}
    usual = statistics.median(own.values())
    margin = TOGETHER + (ALONE - TOGETHER) / math.sqrt(len(lines))
    correlations = {}
    for line in lines:
        standard_error = 1 / math.sqrt(len(line))
        correlation = 0.0
        if usual > margin * standard_error:
            correlation = usual
        if own[line] > ALONE * standard_error:
            correlation = max(own[line], usual)
        if correlation > line.correlation + standard_error:
            correlations[line] = correlation
    return correlations


def _correlation(line: Line) -> float:
    """The correlation of a line's residuals with their neighbours."""
    residuals = np.clip(line.residuals() / line.scatter(), -WILD, WILD)
    # The one keeps the rounding errors of a line without noise from counting.
    return float(residuals[1:].dot(residuals[:-1]) / (1 + residuals.dot(residuals)))
