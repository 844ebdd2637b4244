"""Runs that stand apart from the others of their variant and host."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from runs.analysis import estimates
from runs.analysis.estimates import Contrast
from runs.analysis.samples import Sample, in_every

AT_LEAST = math.log(1.05)
FALSE_ALARMS = 0.01  # for the experiment as a whole


def outliers(samples: Sequence[Sample]) -> Iterator[tuple[int, float]]:
    """The id of each outlying run, and its geometric mean over that of its peers."""
    groups = _mean_logs_of_peers(samples)
    squares = 0.0
    df = -1  # one goes to the suspect
    for group in groups:
        squares += estimates.sum_of_squares(list(group.values()))
        df += len(group) - 1

    for group in groups:
        n = len(group)
        if n < 3:
            continue
        centre = estimates.mean(list(group.values()))
        suspect = max(group, key=lambda run: abs(group[run] - centre))
        gap = (group[suspect] - centre) * n / (n - 1)  # from the mean of the others
        weight = estimates.weight_of(1, n - 1)
        # The noise is measured without the suspect, which would otherwise hide itself.
        variance = max(0, squares - weight * gap**2) / df
        p, _ = Contrast(gap, variance, df, weight).p_and_margin()
        if abs(gap) > AT_LEAST and p * len(samples) < FALSE_ALARMS:
            yield suspect, estimates.exp(gap)


def _mean_logs_of_peers(samples: Sequence[Sample]) -> list[dict[int, float]]:
    """For each variant on each host, its runs' means over the cells that all of them have."""
    peers = defaultdict(list)
    for sample in samples:
        if sample.values:
            peers[sample.variant, sample.host].append(sample)
    groups = []
    for runs in peers.values():
        cells = in_every(runs)
        if cells:
            groups.append({sample.run: sample.mean_log(cells) for sample in runs})
    return groups
