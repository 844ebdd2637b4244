"""The one summary that stands for a whole comparison, as in a list of experiments."""

from dataclasses import replace

from runs.analysis.comparison import Comparison, Summary


def headline_of(comparison: Comparison) -> Summary | None:
    """The largest change that has a verdict, else one that hides a loss, else the largest."""
    summaries = [summary for summary in comparison.summaries if summary.cells]
    summaries.sort(key=lambda summary: summary.estimate.size, reverse=True)
    for summary in summaries:
        if summary.estimate.changed:
            return summary
    for summary in summaries:
        if comparison.is_worse_anywhere(summary.variant):
            # No cells stand beside a headline, so "same" would hide that the gate fails.
            return replace(summary, estimate=replace(summary.estimate, verdict="partly worse"))
    return next(iter(summaries), None)
