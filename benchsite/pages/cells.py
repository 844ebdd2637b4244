"""One test at one thread count, with every run and all the evidence behind it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchsite.access import Role, needs
from benchsite.pages.asking import asked
from benchsite.pages.timelines import timelines
from runs.analysis.stacks import KINDS
from runs.models import Measurement
from runs.reporting.explaining import CellQuestion, Explanation
from runs.results import Cell

MOST_RUNS = 40  # drawn over time


@needs(Role.READER)
def cell(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    context, question = asked(request, pk), CellQuestion.of(request.GET.lists())
    report, colours = context["report"], context["layout"].colours
    shown, comparison = Cell(question.test, question.threads), report.comparison
    about = Explanation(report, shown)
    by_run = {run: colours[name] for run, name in about.names.items()}
    same_test = Measurement.objects.filter(run__in=about.names, test=shown.test).order_by("threads")
    metrics = [
        name for name in report.metrics if any(name in m.metrics for m in about.measurements)
    ]
    latest = {(p.kind, about.names[p.run_id]): p for p in about.profiles}
    context |= {
        "cell": shown,
        "about": about,
        "neighbours": list(same_test.values_list("threads", flat=True).distinct()),
        "variants": [
            {
                "name": name,
                "colour": colours[name],
                "level": comparison.levels[name, shown],
                "estimate": comparison.ratios.get((name, shown)),
                "findings": about.findings.get(name, []),
            }
            for name in comparison.variants
            if (name, shown) in comparison.levels
        ],
        "metrics": metrics,
        "rows": [
            (m, by_run[m.run_id], [m.metrics.get(n) for n in metrics]) for m in about.measurements
        ],
        "timelines": timelines(about.measurements[:MOST_RUNS], by_run),
        "cache": _cache_chart(about, colours),
        "counters": list(about.counters().items())[:60],
        "kinds": KINDS,
        "profiles": [
            (p, name, colours[name], latest.get((kind, comparison.against.get(name, ""))))
            for (kind, name), p in sorted(
                latest.items(), key=lambda item: [*KINDS].index(item[0][0])
            )
        ],
    }
    return render(request, "cell.html", context)


def _cache_chart(about: Explanation, colours: dict[str, int]) -> dict[str, Any] | None:
    """Cache amplification, where the variants differ in how much of the data they can cache."""
    points: dict[str, list[tuple[float, float]]] = {}
    for m in about.counted:
        if {"cached_percent", "reads_per_op"} <= set(m.metrics):
            point = m.metrics["cached_percent"], m.metrics["reads_per_op"]
            points.setdefault(about.names[m.run_id], []).append(point)
    shares = [each[0][0] for each in points.values()]
    if not shares or max(shares) < 1.2 * min(shares):
        return None
    series = [
        {"name": name, "colour": colours[name], "points": each} for name, each in points.items()
    ]
    return {"title": "Cache amplification", "unit": "reads per query", "series": series}
