"""The Scalability tab: each test's values by threads, with the law that fits them."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from benchsite.access import Role, needs
from benchsite.pages.asking import View
from runs.analysis.scalability import LARGEST
from runs.models import Metric
from runs.reporting.scaling import Curve, curves_by_table, is_throughput

STEPS = 80  # of a fitted curve


@needs(Role.READER)
def scalability(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    view = View(request, pk)
    if not view.report:
        return view.back_to_picking()
    context = view.context()
    metric = view.report.metric
    colours = context["layout"].colours
    context["tests"] = [_panel(curves, metric, colours) for curves in curves_by_table(view.report)]
    context["is_throughput"] = is_throughput(metric)
    return view.render("scalability.html", context)


def _panel(curves: list[Curve], metric: Metric, colours: dict[str, int]) -> dict[str, Any]:
    return {
        "rows": [(curve, colours[curve.variant]) for curve in curves],
        "compared": any(curve.change for curve in curves),
        "fitted": any(curve.fit for curve in curves),
        "declined": dict.fromkeys(curve.declined for curve in curves if curve.declined),
        "chart": {
            "title": f"{curves[0].test} {curves[0].hosts}".strip(),
            "metric": metric.name,
            "unit": metric.unit,
            "series": [_series(curve, metric, colours[curve.variant]) for curve in curves],
        },
    }


def _series(curve: Curve, metric: Metric, colour: int) -> dict[str, Any]:
    most_threads = max(curve.points)
    at_one_thread = curve.points.get(1, 0)
    fitted = []
    if curve.fit:
        at_one_thread = curve.fit.one_thread
        counts = [1 + (most_threads - 1) * step / STEPS for step in range(STEPS + 1)]
        fitted = [(threads, curve.fit.at(threads)) for threads in counts]
    ideal = []
    if is_throughput(metric) and 0 < at_one_thread < LARGEST:
        ideal = [(0, 0.0), (most_threads, most_threads * at_one_thread)]
    return {
        "name": curve.variant,
        "colour": colour,
        "points": list(curve.points.items()),
        "curve": fitted,
        "ideal": ideal,
    }
