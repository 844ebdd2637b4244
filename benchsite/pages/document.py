"""A comparison as one HTML file, which needs no server."""

import re

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from benchsite.pages.panels import Layout
from runs import conditions, noise
from runs.models import Plan
from runs.reporting.comparing import Report

ASSETS = {
    "styles": ("site.css", "results.css"),
    "scripts": ("vendor/chart.js", "vendor/chart-error-bars.js", "charts.js", "publish.js"),
}


def document(report: Report, relative: bool = False) -> str:
    inline = {
        kind: [re.sub("</(script|style)", r"<\\/\1", _read(name)) for name in names]
        for kind, names in ASSETS.items()
    }
    counted = [run for run in report.runs if run.counts]
    asked = {key for run in counted for key in run.requested}
    differ = set(conditions.differing([run.observed for run in counted]))
    shared = {
        key: counted[0].observed[key]
        for key in conditions.in_order(set(counted[0].observed) - differ if counted else set())
        if key in asked or not (key.startswith(conditions.SETTING) or key in noise.DETAILS)
    }
    context = {
        "report": report,
        "layout": Layout(report, "", relative),
        "shared": shared,
        "plans": Plan.objects.filter(pk__in={run.plan for run in report.runs}),
        "now": timezone.now(),
    }
    return render_to_string("document.html", context | inline)


def _read(name: str) -> str:
    return (settings.STATICFILES_DIRS[0] / name).read_text()
