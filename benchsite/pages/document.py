"""A comparison as one HTML file, which needs no server."""

import re

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from benchsite.pages.layout import Layout
from runs import conditions, noise
from runs.analysis.facts import RunFacts
from runs.models import Plan
from runs.reporting.drawing import Scene

STYLES = ("site.css", "results.css", "charts.css")
LIBRARIES = ("vendor/chart.js", "vendor/fflate.js")
# Each after those that it imports. In the file they are one module.
MODULES = ("theme", "marks", "strips", "chart-config", "charts", "pictures", "publish")
_IMPORT = re.compile(r"^import [^;]*;\n", re.MULTILINE)


def document(scene: Scene) -> str:
    report = scene.report
    context = {
        "report": report,
        "scene": scene,
        "layout": Layout(scene),
        "shared": _shared_conditions([run for run in report.runs if run.counts]),
        "plans": Plan.objects.filter(pk__in={run.plan for run in report.runs}),
        "now": timezone.now(),
        "styles": list(map(_inline, STYLES)),
        "libraries": list(map(_inline, LIBRARIES)),
        "module": _IMPORT.sub("", "\n".join(_inline(f"{name}.js") for name in MODULES)),
    }
    return render_to_string("document.html", context)


def _shared_conditions(runs: list[RunFacts]) -> dict[str, str]:
    """What all runs had alike. Of the database's many variables, only those that were set."""
    if not runs:
        return {}
    requested = {key for run in runs for key in run.requested}
    differing = set(conditions.differing([run.observed for run in runs]))
    observed = runs[0].observed
    shared = {}
    for key in conditions.in_order(observed.keys() - differing):
        is_detail = key.startswith(conditions.SETTING) or key in noise.DETAILS
        if key in requested or not is_detail:
            shared[key] = observed[key]
    return shared


def _inline(name: str) -> str:
    """A static file, in a form that cannot end the element that holds it."""
    text = (settings.STATICFILES_DIRS[0] / name).read_text()
    return re.sub("</(script|style)", r"<\\/\1", text)
