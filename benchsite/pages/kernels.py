"""The kernels that runs have used: their list, each one's record, and a test's history."""

from collections import defaultdict
from http import HTTPStatus
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import urlencode

from benchsite.access import Role, needs
from runs.analysis import wording
from runs.conditions import version_order
from runs.errors import BadInput
from runs.models import Kernel, Metric, Variant
from runs.reporting import charts, measured
from runs.reporting.bouts import bouts
from runs.reporting.history import History, HistoryQuestion, Point, history
from runs.results import Cell

LATEST_RUNS = 300  # whose variants a kernel's page lists


@needs(Role.READER)
def kernels(request: HttpRequest) -> HttpResponse:
    counted = Kernel.objects.annotate(
        run_count=Count("runs"), experiment_count=Count("runs__experiment", distinct=True)
    )
    rows = sorted(counted.filter(run_count__gt=0), key=lambda kernel: kernel.boot_params)
    rows.sort(key=lambda kernel: version_order(kernel.release), reverse=True)
    return render(request, "kernels.html", {"kernels": rows, "tests": measured.tests()})


@needs(Role.READER)
def kernel(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Kernel, pk=pk)
    latest = shown.runs.filter(profiles_only=False).order_by("-id")[:LATEST_RUNS]
    variants = Variant.objects.filter(runs__in=list(latest.values_list("id", flat=True)))
    variants = variants.annotate(run_count=Count("runs")).select_related("experiment")
    context = {
        "kernel": shown,
        "contests": _contests(shown),
        "siblings": Kernel.objects.filter(release=shown.release).exclude(pk=pk),
        "variants": variants.order_by("-experiment_id", "id"),
    }
    return render(request, "kernel.html", context)


def _contests(shown: Kernel) -> list[dict[str, Any]]:
    """The kernel's bouts, gathered under the report that they come from."""
    by_opponent = defaultdict(list)
    for bout in bouts(shown):
        by_opponent[bout["experiment"], bout["other"]].append(bout)
    contests = []
    for (experiment, _), its_bouts in by_opponent.items():
        report = its_bouts[0]["report"]
        query = urlencode(report.question.model_dump(exclude_defaults=True), doseq=True)
        url = f"{experiment.get_absolute_url()}?{query}"
        contests.append({"bouts": its_bouts, "report": report, "url": url})
    return contests


@needs(Role.READER)
def across(request: HttpRequest) -> HttpResponse:
    test = request.GET.get("test")
    if not test:
        return redirect("kernels")
    context: dict[str, Any] = {"cell": test, "test": test, "tests": measured.tests()}
    try:
        answer = history(HistoryQuestion.of(request.GET.lists()))
    except BadInput as error:
        context["problems"] = [f"There is nothing to show: {error}."]
        context["hosts"] = measured.hosts(test)
        context["thread_counts"] = measured.thread_counts(test)
        # A host and a thread count can each be on offer, and still never have met.
        only_a_choice = "test" in error.fields and test in context["tests"]
        status = HTTPStatus.OK if only_a_choice else HTTPStatus.BAD_REQUEST
        return render(request, "history.html", context, status=status)
    return render(request, "history.html", context | _drawn(answer))


def _drawn(answer: History) -> dict[str, Any]:
    points_of: dict[str, list[Point]] = defaultdict(list)
    for point in answer.points:
        points_of[point.line].append(point)
    colours = charts.colours_for(list(points_of))
    metric = Metric.objects.get(name=answer.metric)
    cell = Cell(answer.test, answer.threads)
    x = charts.categories("kernel", answer.kernels)
    chart = charts.Chart(str(cell), x, charts.Axis(metric.unit or metric.name))
    for line, points in points_of.items():
        drawn = [_chart_point(point, answer.kernels.index(point.kernel)) for point in points]
        drawn.sort(key=lambda point: point.x)
        chart.series.append(charts.Series(line, colours[line], drawn))
    return {
        "history": answer,
        "cell": cell,
        "metric": metric,
        "hosts": answer.hosts,
        "thread_counts": answer.thread_counts,
        "rows": [(point, colours[point.line]) for point in answer.points],
        "chart": chart,
    }


def _chart_point(point: Point, x: int) -> charts.ChartPoint:
    drawn = charts.ChartPoint(x, point.mean, point.low, point.high, text=wording.value(point.mean))
    if len(point.values) > 1:
        drawn.runs = point.values
    return drawn
