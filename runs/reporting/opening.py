"""The answer that an experiment opens on, when nobody has chosen a baseline or an axis.

Its page, its line on the home page and its notice all give this one.
"""

from runs.analysis import pairing
from runs.models import Experiment
from runs.reporting.comparing import Report, answer
from runs.reporting.loading import Results, load
from runs.reporting.question import Question

GRID = 6  # more variants than this read better as a table of one condition by the others


def opening_report(experiment: Experiment) -> Report:
    question = Question()
    return opening_answer(load(experiment, question), question)


def opening_answer(results: Results, question: Question) -> Report:
    """Pivots along the first condition that varies, if the variants form a grid."""
    plain = answer(results, question)
    measuring = [run for run in plain.runs if not run.profiles_only]
    if len(results.picks) <= GRID or any(run.status != "succeeded" for run in measuring):
        return plain
    axes = pairing.axes([run for run in plain.runs if run.counts])
    varied = [key for key in axes if key != "host"]
    if not varied:
        return plain
    pivoted = answer(results, question.model_copy(update={"along": varied[0]}))
    if _is_a_grid(pivoted):
        return pivoted
    return plain


def _is_a_grid(report: Report) -> bool:
    """Whether the conditions alone give each variant a place, and a partner to be compared with."""
    assert report.pivot
    comparison = report.comparison
    paired = comparison.against.keys() | comparison.baselines
    return (
        paired == report.picks.keys()
        and not report.pivot.kin
        and len(paired) >= 2 * len(report.pivot.columns)
    )
