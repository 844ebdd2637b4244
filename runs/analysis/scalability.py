"""The Universal Scalability Law: X(N) = λN / (1 + σ(N − 1) + κN(N − 1))."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from runs.analysis import estimates
from runs.analysis.comparison import Comparison, Sample
from runs.analysis.estimates import Estimate
from runs.results import Cell

ENOUGH_COUNTS = 5  # for three parameters
GOOD_FIT = 0.9
LARGEST = 1e100  # throughput. Beyond it, a curve could overflow
_OF_SPEED = {"better": "faster", "worse": "slower"}
_OF_SCALING = {"better": "less slow", "worse": "further from linear"}


class Declined(Exception):
    """The data cannot support a fit. The message says why."""


@dataclass
class Fit:
    """The law's parameters for one curve."""

    one_thread: float  # λ
    contention: float  # σ
    coherency: float  # κ
    r_squared: float = 0
    peak_threads: float | None = None  # None unless within twice the range that was measured
    peak: float | None = None

    def at(self, n: float) -> float:
        """The throughput that the law gives for n threads."""
        return self.one_thread * n / (1 + self.contention * (n - 1) + self.coherency * n * (n - 1))


def fit(points: Mapping[int, float]) -> Fit:
    """Least squares on the throughput at each thread count."""
    _check(points)
    from scipy.optimize import least_squares  # slow to import

    highest = max(points.values())
    scaled = {threads: throughput / highest for threads, throughput in points.items()}

    def residuals(parameters: list[float]) -> list[float]:
        trial = Fit(*parameters)
        return [trial.at(threads) - throughput for threads, throughput in scaled.items()]

    fewest = min(points)
    first_guess = [scaled[fewest] / fewest, 0.1, 0.1 / max(points)]
    bounds = ([0, 0, 0], [math.inf, 1, math.inf])
    solution = least_squares(residuals, first_guess, bounds=bounds, x_scale="jac")
    one_thread, contention, coherency = map(float, solution.x)
    law = Fit(one_thread * highest, round(contention, 9), round(coherency, 9))

    unexplained = 2 * float(solution.cost)  # SciPy's cost is half the sum of squares
    law.r_squared = 1 - unexplained / estimates.sum_of_squares(list(scaled.values()))
    if law.r_squared < GOOD_FIT:
        raise Declined(f"The law does not describe these points: R² is {law.r_squared:.2f}.")
    if law.coherency:
        peak_threads = max(1, math.sqrt((1 - law.contention) / law.coherency))
        if peak_threads <= 2 * max(points):
            law.peak_threads = peak_threads
            law.peak = law.at(peak_threads)
    return law


def _check(points: Mapping[int, float]) -> None:
    """Declines points that cannot support a fit."""
    if len(points) < ENOUGH_COUNTS:
        raise Declined(f"A fit needs {ENOUGH_COUNTS} thread counts, and this has {len(points)}.")
    if min(points) > 2:
        raise Declined("A fit needs one or two threads, to tell speed from contention.")
    if min(points.values()) <= 0 or len(set(points.values())) == 1:
        raise Declined("Throughput is zero somewhere, or the same everywhere.")
    if max(points.values()) > LARGEST:
        raise Declined("These values are too large to fit.")


@dataclass
class Change:
    """A change split in two. The parts' product is the ratio at the highest thread count."""

    threads: int
    speed: Estimate  # at one thread
    scaling: Estimate  # of the speed-up from one thread to `threads`


def changes(samples: list[Sample], comparison: Comparison) -> dict[tuple[str, str], Change]:
    """The change of each variant and test. It comes from the runs, so it needs no fit."""
    # By variant and test, the most threads that the variant and its baseline both measured.
    top_cells = {}
    for variant, cell in comparison.pairs:
        if (cell.threads or 0) > 1:
            top_cells[variant, cell.test] = cell
    wanted = set(top_cells.values())
    speed_ups = [replace(sample, values=_speed_ups(sample, wanted)) for sample in samples]
    scaling = Comparison(speed_ups, comparison.against, True, comparison.threshold).ratios

    split = {}
    for (variant, test), top in top_cells.items():
        if top.threads and (variant, top) in scaling:
            speed = comparison.ratios[variant, Cell(test, 1)]
            split[variant, test] = Change(top.threads, speed, scaling[variant, top])
    return split


def _speed_ups(sample: Sample, cells: set[Cell]) -> dict[Cell, float]:
    """A run's values in these cells, each over the same test's value at one thread."""
    speed_ups = {}
    for cell, value in sample.values.items():
        at_one_thread = sample.values.get(Cell(cell.test, 1))
        if cell in cells and at_one_thread:
            speed_ups[cell] = estimates.quotient(value, at_one_thread)
    return speed_ups


def in_words(change: Change) -> str:
    """Whether a change made one thread faster, the speed-up greater, or both."""
    if change.speed.verdict == "unreplicated":
        return "one run cannot tell"
    words = []
    if change.speed.changed:
        words.append(_OF_SPEED[change.speed.verdict])
    if change.scaling.changed:
        words.append(_OF_SCALING[change.scaling.verdict])
    if not words:
        return "no clear change"
    return " and ".join(words)
