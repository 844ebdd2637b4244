from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.live import live_part, live_response
from runs import conditions
from runs.models import Output, Run
from runs.noise import DETAILS
from workers.plans import again, launch


@needs(Role.READER)
def run(request: HttpRequest, pk: int) -> HttpResponse:
    context = live_part(Run.objects.filter(pk=pk), "run", pk)
    shown = get_object_or_404(Run.objects.select_related(), pk=pk)
    measurements = list(shown.measurements.all())
    metrics = [n for n in shown.experiment.metrics if any(n in m.metrics for m in measurements)]
    with_output = set(Output.objects.filter(measurement__run=pk).values_list("pk", flat=True))
    sides = [
        (key, shown.requested.get(key), shown.observed.get(key))
        for key in conditions.in_order({*shown.requested, *shown.observed})
    ]
    wrong = {line.partition(":")[0] for line in shown.mismatch.splitlines()}
    plain = [side for side in sides if side[1] or ("." not in side[0] and side[0] not in DETAILS)]
    context |= {
        "run": shown,
        "metrics": metrics,
        "rows": [
            (m, [m.metrics.get(name) for name in metrics], m.pk in with_output)
            for m in measurements
        ],
        "conditions": [(*side, side[0] in wrong) for side in plain],
        "details": [(side[0], side[2]) for side in sides if side not in plain],
    }
    return render(request, "run.html", context)


@needs(Role.READER)
def live(request: HttpRequest, pk: int) -> HttpResponse:
    return live_response(request, Run.objects.filter(pk=pk), "run", pk)


@needs(Role.OPERATOR)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    if launch.cancel(Run.objects.filter(pk=pk)):
        messages.success(request, "Cancelled the run.")
    return redirect("run", pk)


@needs(Role.OPERATOR)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    queued = again.retry(Run.objects.filter(pk=pk))
    return redirect("run", queued[0].pk if queued else pk)


@needs(Role.READER)
def raw(request: HttpRequest, pk: int) -> HttpResponse:
    return HttpResponse(get_object_or_404(Output, pk=pk).raw, "text/plain; charset=utf-8")
