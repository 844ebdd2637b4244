"""Student's t distribution. SciPy has it, but importing that took a third of a command's time."""

import math
from functools import lru_cache


def two_sided(t: float, df: float) -> float:
    """The chance of lying further than t from zero."""
    x = df / (df + t * t)
    rest = t * t / (df + t * t)  # 1 - x, without the rounding
    if not x or not rest:
        return x
    a = df / 2
    scale = math.exp(a * math.log(x) + math.log(rest) / 2 - _log_beta(df))
    # The incomplete beta function, from the side on which its fraction converges quickly.
    if x < (a + 1) / (a + 2.5):
        return scale / a / _fraction(x, a, 0.5)
    return 1 - scale / 0.5 / _fraction(rest, 0.5, a)


@lru_cache(1000)
def critical(chance: float, df: float) -> float:
    """The t beyond which this chance lies: the inverse of `two_sided`.

    It is found by Newton's method. The curve is convex, so no step overshoots.
    """
    t = 0.0
    step = 1.0
    while step > 1e-11 * t:
        step = (two_sided(t, df) - chance) / (2 * _density(t, df))
        t += step
    return t


def _density(t: float, df: float) -> float:
    return math.exp(-(df + 1) / 2 * math.log1p(t * t / df) - _log_beta(df)) / math.sqrt(df)


@lru_cache(1000)
def _log_beta(df: float) -> float:
    """The logarithm of the beta function B(df / 2, 1 / 2)."""
    return math.lgamma(df / 2) + math.lgamma(0.5) - math.lgamma(df / 2 + 0.5)


def _fraction(x: float, a: float, b: float) -> float:
    """The continued fraction 1 + d1 / (1 + d2 / ...) of DLMF 8.17.22, by Lentz's method."""
    value = 1.0
    numerator_ratio = 1.0  # of this approximation to the one before
    denominator_ratio = 0.0  # of the one before to this one
    for m in range(10_000):
        n = a + 2 * m
        odd_term = -(a + m) * (a + b + m) * x / (n * (n + 1))
        even_term = (m + 1) * (b - m - 1) * x / ((n + 1) * (n + 2))
        for term in (odd_term, even_term):
            numerator_ratio = 1 + term / numerator_ratio
            denominator_ratio = 1 / (1 + term * denominator_ratio)
            value *= numerator_ratio * denominator_ratio
        if abs(numerator_ratio * denominator_ratio - 1) < 1e-14:
            break
    return value
