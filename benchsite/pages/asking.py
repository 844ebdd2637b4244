"""From a page's address to the comparison that it shows.

A parameter that cannot be used is left out, and the page says so: a link that has gone stale
should still lead somewhere.
"""

from collections.abc import Iterable
from functools import cached_property
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from benchsite.pages.controls import Controls, labels_to_edit
from benchsite.pages.layout import Layout
from runs.analysis import points
from runs.errors import BadInput
from runs.models import Experiment
from runs.reporting.comparing import Report, answer
from runs.reporting.drawing import ChartQuestion, Drawing, Scene
from runs.reporting.excerpt import Selection
from runs.reporting.loading import load
from runs.reporting.opening import opening_answer
from runs.reporting.question import Question
from runs.reporting.selecting import Refused, pick_named

PARAMETERS = tuple(ChartQuestion.model_fields)
MOST_PICKS = 50
FILTERS = ("where", "tests", "verdict", "min_change", "max_noise")
# The controls that only the comparison itself has. Its other tabs must not forget them.
OF_THE_WHOLE = (*Drawing.model_fields, "sort", "verdict", "min_change", "max_noise", "group")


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
        self.all_tests: list[str] = []  # before any filter
        self.parameters = QueryDict(mutable=True)
        for name in PARAMETERS:
            values = [value for value in request.GET.getlist(name) if value]
            if values:
                self.parameters.setlist(name, values)
        self._narrow_to_a_part()
        self._drop_picks_that_are_gone()
        self.scene = self._best_scene()
        self.report = self.scene.report if self.scene else None

    def _narrow_to_a_part(self) -> None:
        """A point that rests on some of a variant's runs names them in its link, with `only`."""
        for pair in self.request.GET.getlist("only"):
            key, equals, _ = pair.partition("=")
            where = self.parameters.getlist("where")
            others = [other for other in where if not other.startswith(key + equals)]
            self.parameters.setlist("where", [*others, pair])

    def _drop_picks_that_are_gone(self) -> None:
        picks = self.parameters.getlist("pick")
        for text in picks[:MOST_PICKS]:
            try:
                pick_named(text)
            except Refused:
                picks.remove(text)
                self.problems.append(f"There is no variant “{text}”. It may have been deleted.")
        self.parameters.setlist("pick", picks)

    def _best_scene(self) -> Scene | None:
        """None if there is no experiment, and no pick is left."""
        lost_baseline = ""
        while self.experiment or self.parameters.getlist("pick"):
            try:
                scene = Scene(self._answer(), Drawing.of(self.parameters.lists()))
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
                baseline = scene.report.baseline
                self.problems.append(
                    f"“{lost_baseline}” is not among these, so the baseline is {baseline}."
                )
            return scene
        return None

    def _answer(self) -> Report:
        question = Question.of(self.parameters.lists())
        results = load(self.experiment, question)
        self.all_tests = results.tests
        if "along" in self.request.GET or "baseline" in self.request.GET:
            return answer(results, question)
        return opening_answer(results, question)

    def render(self, template: str, context: dict[str, Any]) -> HttpResponse:
        context = {"problems": self.problems} | context
        return render(self.request, template, context, status=self.status)

    def back_to_picking(self) -> HttpResponse:
        """For a page that has no variant to show. The list of variants says why."""
        return redirect(f"{self.base}?{self.request.GET.urlencode()}")

    @cached_property
    def kept(self) -> QueryDict:
        """The parameters that give this very view, with no default left to change."""
        assert self.report
        kept = self.parameters.copy()
        kept["baseline"] = self.report.baseline
        if self.report.question.along:
            kept["along"] = self.report.question.along
        return kept

    def relink(self, **changes: list[str]) -> str:
        """The address of this page, with other values for some parameters."""
        parameters = self.kept.copy()
        for name in ("test", "threads"):  # those of a cell's page
            parameters.setlist(name, self.request.GET.getlist(name))
        for name, values in changes.items():
            parameters.setlist(name, values)
        return f"{self.request.path}?{parameters.urlencode()}"

    def context(self) -> dict[str, Any]:
        """What the templates of all comparison pages need."""
        assert self.scene
        report = self.scene.report
        query = self.kept.urlencode()
        layout = Layout(self.scene, f"{self.base}cell/?{query}&", self.relink)
        # A page that is already open, and fetches its results again, must not lose its end.
        is_refreshing = "cells" in self.request.GET or "HX-Request" in self.request.headers
        api_query = urlencode(self._pairs(Question.model_fields))
        api_base = f"/api/v1{self.base}" if self.experiment else "/api/v1/"
        return {
            "experiment": self.experiment,
            "report": report,
            "scene": self.scene,
            "layout": layout,
            "controls": Controls(self.scene, self.all_tests),
            "labels": lambda: labels_to_edit(layout.gallery.figures),
            "rest_comes_later": layout.large and not is_refreshing,
            "base": self.base,
            "query": query,
            "unfiltered_url": self.relink(**{name: [] for name in FILTERS}),
            "against_baseline_url": self.relink(against=[]),
            "against_previous_url": self.relink(against=["previous"]),
            "api_query": api_query,
            "api_url": f"{api_base}compare/?{api_query}",
            "markdown_url": f"{api_base}compare.md?{api_query}",
            "export_query": urlencode(self._pairs(_export_parameters(report))),
            "has_a_track": self._has_a_track,
            "track_query": urlencode(self._pairs(["metric", "tests", "group"])),
            "kept_by_all": self._pairs(["pick"]),
            "kept_by_the_whole": self._pairs(["hide"]),
            "kept_by_tabs": self._pairs(OF_THE_WHOLE),
            "kept_by_picking": self._kept_by_picking(report),
        }

    def _has_a_track(self) -> bool:
        if not self.experiment or not self.report or self.report.question.pick:
            return False
        return bool(points.choices([run for run in self.report.unfiltered if run.counts]))

    def _pairs(self, names: Iterable[str]) -> list[tuple[str, str]]:
        pairs = []
        for name in names:
            pairs += [(name, value) for value in self.kept.getlist(name)]
        return pairs

    def _kept_by_picking(self, report: Report) -> list[tuple[str, str]]:
        names = [name for name in PARAMETERS if name not in ("pick", "baseline")]
        baseline = report.baseline
        if not report.pivot and baseline in report.picks:
            baseline = report.picks[baseline].full_name
        return [*self._pairs(names), ("baseline", baseline)]


def _export_parameters(report: Report) -> Iterable[str]:
    """The baseline and the threshold bear on an export only through the filters on cells."""
    if report.question.filters_cells:
        return Selection.model_fields
    return ("where", "pick", "metric", "tests", "group")
