"""The kernels that runs have used: their list, and each one's record."""

from collections import defaultdict
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import urlencode

from benchsite.access import Role, needs
from runs.conditions import version_order
from runs.models import Kernel, Variant
from runs.reporting import measured
from runs.reporting.bouts import bouts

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
