"""One test at one thread count, with every run and all the evidence behind it."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse

from benchsite.access import Role, needs
from benchsite.pages.asking import View
from benchsite.pages.timelines import timelines
from runs.analysis.stacks import KINDS
from runs.errors import BadInput
from runs.models import Measurement
from runs.reporting.explaining import CellQuestion, Explanation
from runs.results import Cell

MOST_RUNS = 40  # drawn over time
MOST_COUNTERS = 60


@needs(Role.READER)
def cell(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    view = View(request, pk)
    if not view.report:
        return view.back_to_picking()
    context = view.context()
    try:
        asked = CellQuestion.of({name: request.GET.getlist(name) for name in Cell._fields})
        context["cell"] = Cell(asked.test, asked.threads)
        about = Explanation(view.report, context["cell"])
        context |= _evidence(about, context["layout"].colours)
    except BadInput as error:
        view.problems.append(f"There is nothing to show: {error}.")
        if not view.report.question.where:  # else it is only that the filters match nothing
            view.status = HTTPStatus.BAD_REQUEST
    return view.render("cell.html", context)


def _evidence(about: Explanation, colours: dict[str, int]) -> dict[str, Any]:
    measurements = about.measurements
    colour_of_run = {run: colours[name] for run, name in about.names.items()}
    measured = {name for measurement in measurements for name in measurement.metrics}
    metrics = [name for name in about.report.metrics if name in measured]
    same_test = Measurement.objects.filter(run__in=about.names, test=about.cell.test)
    return {
        "about": about,
        "neighbours": list(
            same_test.order_by("threads").values_list("threads", flat=True).distinct()
        ),
        "variants": _variants(about, colours),
        "metrics": metrics,
        "rows": [
            (m, colour_of_run[m.run_id], [m.metrics.get(name) for name in metrics])
            for m in measurements
        ],
        "timelines": timelines(measurements[:MOST_RUNS], colour_of_run),
        "cache": _cache_chart(about, colours),
        "counters": list(about.counters().items())[:MOST_COUNTERS],
        "kinds": KINDS,
        "profiles": _profiles(about, colours),
    }


def _variants(about: Explanation, colours: dict[str, int]) -> list[dict[str, Any]]:
    """The rows of the cell's table. A baseline comes again for variants that share other hosts."""
    comparison = about.report.comparison
    rows = []
    for table in about.report.tables:
        for name, levels in table.rows.items():
            if about.cell in levels:
                row = {
                    "name": name,
                    "hosts": table.hosts,
                    "colour": colours[name],
                    "level": levels[about.cell],
                    "estimate": comparison.ratios.get((name, about.cell)),
                    "baseline": comparison.against.get(name),
                    "is_baseline": name in comparison.baselines,
                    "findings": about.findings.get(name, []),
                }
                rows.append(row)
    return rows


def _profiles(about: Explanation, colours: dict[str, int]) -> list[dict[str, Any]]:
    kinds = list(KINDS)
    return [
        {
            "profile": profile,
            "name": about.names[profile.run_id],
            "host": about.hosts[profile.run_id],
            "colour": colours[about.names[profile.run_id]],
            "baseline": about.baseline_of(profile),
        }
        for profile in sorted(about.profiles, key=lambda profile: kinds.index(profile.kind))
    ]


def _cache_chart(about: Explanation, colours: dict[str, int]) -> dict[str, Any] | None:
    """Cache amplification, where the variants differ in how much of the data they can cache."""
    points_of: dict[str, list[tuple[float, float]]] = {}
    for measurement in about.counted:
        metrics = measurement.metrics
        if "cached_percent" in metrics and "reads_per_op" in metrics:
            point = (metrics["cached_percent"], metrics["reads_per_op"])
            points_of.setdefault(about.names[measurement.run_id], []).append(point)
    cached_percents = [points[0][0] for points in points_of.values()]
    if not cached_percents or max(cached_percents) < 1.2 * min(cached_percents):
        return None
    series = [
        {"name": name, "colour": colours[name], "points": points}
        for name, points in points_of.items()
    ]
    return {"title": "Cache amplification", "unit": "reads per query", "series": series}
