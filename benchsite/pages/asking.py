"""From a page's address to the comparison that it shows.

A parameter that cannot be used is left out, and the page says so: a link that has gone stale
should still lead somewhere.
"""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from benchsite.pages.panels import Layout
from runs.analysis import pairing
from runs.errors import BadInput
from runs.models import Experiment
from runs.reporting.comparing import VERDICTS, Report, answer
from runs.reporting.excerpt import Selection
from runs.reporting.loading import load
from runs.reporting.opening import opening_answer
from runs.reporting.question import Question
from runs.reporting.selecting import Refused, pick_named

PARAMETERS = (*Question.model_fields, "scale")
MOST_PICKS = 50
# The controls that only the comparison itself has. Its other tabs must not forget them.
OF_THE_WHOLE = ("scale", "sort", "verdict", "min_change", "max_noise")


class View:
    """The comparison that an address asks for, as far as it can be given."""

    def __init__(self, request: HttpRequest, pk: int | None) -> None:
        """With no experiment, the variants are those that the address picks."""
        self.request = request
        self.experiment = None
        self.base = reverse("picked")
        if pk is not None:
            self.experiment = get_object_or_404(Experiment, pk=pk)
            self.base = self.experiment.get_absolute_url()
        self.problems: list[str] = []
        self.status = HTTPStatus.OK
        self.parameters = QueryDict(mutable=True)
        for name in PARAMETERS:
            values = [value for value in request.GET.getlist(name) if value]
            if values:
                self.parameters.setlist(name, values)
        self._drop_picks_that_are_gone()
        self.report = self._best_answer()

    def _drop_picks_that_are_gone(self) -> None:
        picks = self.parameters.getlist("pick")
        for text in picks[:MOST_PICKS]:
            try:
                pick_named(text)
            except Refused:
                picks.remove(text)
                self.problems.append(f"There is no variant “{text}”. It may have been deleted.")
        self.parameters.setlist("pick", picks)

    def _best_answer(self) -> Report | None:
        """None if there is no experiment, and no pick is left."""
        lost_baseline = ""
        while self.experiment or self.parameters.getlist("pick"):
            try:
                report = self._answer()
            except BadInput as error:
                blamed = {path.partition(".")[0] for path in error.fields} & set(self.parameters)
                if not blamed:
                    raise
                if blamed == {"baseline"}:  # as when a filter takes it out
                    lost_baseline = self.parameters.getlist("baseline")[-1]
                else:
                    self.problems.append(f"Left out of this view: {error}")
                    self.status = HTTPStatus.BAD_REQUEST
                for name in blamed:
                    del self.parameters[name]
                continue
            if lost_baseline:
                self.problems.append(
                    f"“{lost_baseline}” is not among these, so the baseline is {report.baseline}."
                )
            return report
        return None

    def _answer(self) -> Report:
        question = Question.of(self.parameters.lists())
        results = load(self.experiment, question)
        if "along" in self.request.GET or "baseline" in self.request.GET:
            return answer(results, question)
        return opening_answer(results, question)

    def render(self, template: str, context: dict[str, Any]) -> HttpResponse:
        context = {"problems": self.problems} | context
        return render(self.request, template, context, status=self.status)

    def back_to_picking(self) -> HttpResponse:
        """For a page that has no variant to show. The list of variants says why."""
        return redirect(f"{self.base}?{self.request.GET.urlencode()}")

    def context(self) -> dict[str, Any]:
        """What the templates of all comparison pages need."""
        report = self.report
        assert report
        kept = self.parameters.copy()
        kept["baseline"] = report.baseline
        if report.question.along:
            kept["along"] = report.question.along
        query = kept.urlencode()
        relative = kept.get("scale") == "relative"
        axes = pairing.axes([run for run in report.unfiltered if run.counts])
        # A page that is already open, and fetches its results again, must not lose its cells.
        refreshing = "cells" in self.request.GET or "HX-Request" in self.request.headers
        return {
            "experiment": self.experiment,
            "report": report,
            "layout": Layout(report, f"{self.base}cell/?{query}&", relative),
            "answers_first": not refreshing,
            "axes": axes,
            "filters": _filters(axes, report.question.where),
            "verdicts": VERDICTS,
            "base": self.base,
            "query": query,
            "api_query": urlencode(_pairs(kept, Question.model_fields)),
            "export_query": urlencode(_pairs(kept, _export_parameters(report))),
            "kept_by_tabs": _pairs(kept, OF_THE_WHOLE),
            "kept_by_picking": _kept_by_picking(kept, report),
        }


def _pairs(parameters: QueryDict, names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, value) for name in names for value in parameters.getlist(name)]


def _filters(axes: dict[str, list[str]], where: list[str]) -> dict[str, dict[str, str]]:
    """By key, each box's KEY=VALUE and its label. What the address asks for always has a box."""
    boxes = {key: {f"{key}={value}": value for value in values} for key, values in axes.items()}
    for pair in where:
        key, _, value = pair.partition("=")
        boxes.setdefault(key, {})[pair] = value
    return boxes


def _export_parameters(report: Report) -> Iterable[str]:
    """The baseline and the threshold bear on an export only through the filters on cells."""
    if report.question.filters_cells:
        return Selection.model_fields
    return ("where", "pick", "metric")


def _kept_by_picking(kept: QueryDict, report: Report) -> list[tuple[str, str]]:
    pairs = _pairs(kept, [name for name in PARAMETERS if name not in ("pick", "baseline")])
    if not report.pivot and report.baseline in report.picks:
        return [*pairs, ("baseline", report.picks[report.baseline].full_name)]
    return [*pairs, ("baseline", report.baseline)]
