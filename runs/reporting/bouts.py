"""A kernel's record: how it did against each kernel that ran under otherwise equal conditions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from runs.models import Experiment, Kernel, Run
from runs.reporting.comparing import Report, answer
from runs.reporting.loading import load
from runs.reporting.question import Question

EXPERIMENTS = 10  # the latest ones that the kernel ran in
LATEST_RUNS = 500  # among which those are looked for


def bouts(kernel: Kernel) -> list[dict[str, Any]]:
    """Each bout is a summary of a report, which comes with it, for its warnings and its link."""
    counted = Run.objects.measuring().filter(kernel=kernel, status="succeeded", excluded="")
    latest = counted.order_by("-id").values_list("experiment", flat=True)[:LATEST_RUNS]
    ids = list(dict.fromkeys(latest))[:EXPERIMENTS]
    record: list[dict[str, Any]] = []
    for experiment in Experiment.objects.filter(pk__in=ids).order_by("-id"):
        for report in _against_each_other_kernel(experiment, str(kernel)):
            record += _bouts_in(report, str(kernel))
    return record


def _against_each_other_kernel(experiment: Experiment, kernel: str) -> Iterator[Report]:
    results = load(experiment, Question())
    runs_of_kernel = defaultdict(list)
    for run in results.runs:
        if run.has_begun:
            runs_of_kernel[run.value("kernel")].append(run)
    own_runs = runs_of_kernel.pop(kernel, [])
    for other, runs in runs_of_kernel.items():
        if other:
            where = [f"kernel={other}", f"kernel={kernel}"]
            question = Question(along="kernel", baseline=other, where=where)
            yield answer(replace(results, runs=runs + own_runs), question)


def _bouts_in(report: Report, kernel: str) -> Iterator[dict[str, Any]]:
    assert report.pivot
    summaries = {summary.variant: summary for summary in report.comparison.summaries}
    for labels, row in report.pivot.rows.items():
        summary = summaries.get(row.get(kernel, ""))
        if summary and summary.cells:
            yield {
                "experiment": report.experiments[0],
                "other": report.baseline,
                "under": " ".join(filter(None, labels)),
                "metric": report.metric.name,
                "estimate": summary.estimate,
                "report": report,
            }
