"""The one summary that stands for a whole comparison, as in a list of experiments."""

from dataclasses import replace
from operator import attrgetter

from runs.analysis.comparison import Comparison, Summary


def headline_of(comparison: Comparison) -> Summary | None:
    """The summary to show where there is room for only one.

    It is the largest that is better or worse. Failing that, it is one that hides a worse cell or
    group, and failing that, simply the largest.
    """
    summaries = [summary for summary in comparison.summaries if summary.cells]
    summaries.sort(key=attrgetter("estimate.size"), reverse=True)
    for summary in summaries:
        if summary.estimate.changed:
            return summary
    for summary in summaries:
        if comparison.is_worse_anywhere(summary.variant):
            # No cells stand beside a headline, so "same" would hide that the gate fails.
            return replace(summary, estimate=replace(summary.estimate, verdict="partly worse"))
    if summaries:
        return summaries[0]
    return None
