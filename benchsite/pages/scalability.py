"""The Scalability tab: each test's values by threads, with the law that fits them."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from benchsite.access import Role, needs
from benchsite.pages.asking import View
from runs.analysis import wording
from runs.analysis.scalability import LARGEST
from runs.reporting.charts import Axis, Chart, ChartPoint, Series
from runs.reporting.drawing import Scene
from runs.reporting.scaling import Curve, curves_by_table, is_throughput

STEPS = 80  # of a fitted curve
HEADROOM = 1.4  # above the highest value, where the linear ideal is cut off


@needs(Role.READER)
def scalability(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    view = View(request, pk)
    scene = view.scene
    if not scene:
        return view.back_to_picking()
    context = view.context()
    context["tests"] = [_panel(curves, scene) for curves in curves_by_table(scene.report)]
    context["is_throughput"] = is_throughput(scene.report.metric)
    return view.render("scalability.html", context)


def _panel(curves: list[Curve], scene: Scene) -> dict[str, Any]:
    metric = scene.report.metric
    highest = max(max(curve.points.values()) for curve in curves)
    y = Axis(metric.unit or metric.name, high=min(HEADROOM * highest, LARGEST) or None)
    chart = Chart(curves[0].test, Axis("threads"), y, detail=curves[0].hosts)
    for curve in curves:
        chart.series += _series(curve, scene)
    return {
        "rows": [(curve, scene.colours[curve.variant]) for curve in curves],
        "compared": any(curve.change for curve in curves),
        "fitted": any(curve.fit for curve in curves),
        "declined": dict.fromkeys(curve.declined for curve in curves if curve.declined),
        "chart": chart,
    }


def _series(curve: Curve, scene: Scene) -> list[Series]:
    """What was measured, the law that was fitted to it, and the linear ideal."""
    name = scene.label_of(curve.variant)
    colour = scene.colours[curve.variant]
    most_threads = max(curve.points)
    points = [ChartPoint(x, y, text=wording.value(y)) for x, y in sorted(curve.points.items())]
    measured = Series(name, colour, points)
    series = [measured]
    at_one_thread = curve.points.get(1, 0)
    if curve.fit:
        at_one_thread = curve.fit.one_thread
        measured.style = "dots"
        counts = [1 + (most_threads - 1) * step / STEPS for step in range(STEPS + 1)]
        fitted = [ChartPoint(threads, curve.fit.at(threads)) for threads in counts]
        series.append(Series(f"{name}, fitted", colour, fitted, "curve"))
    if is_throughput(scene.report.metric) and 0 < at_one_thread < LARGEST:
        ideal = [ChartPoint(0, 0), ChartPoint(most_threads, most_threads * at_one_thread)]
        series.append(Series(f"{name}, linear", colour, ideal, "dashed"))
    return series
