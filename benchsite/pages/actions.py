"""What an operator can do to an experiment from its pages."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from runs.analysis.wording import count
from runs.models import Experiment, Run
from workers.plans import again, launch


@needs(Role.OPERATOR)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    cancelled = launch.cancel(get_object_or_404(Experiment, pk=pk).runs.all())
    messages.success(request, f"Cancelled {count(cancelled, 'run')}.")
    return redirect("experiment", pk)


@needs(Role.OPERATOR)
@require_POST
def repeat(request: HttpRequest, pk: int) -> HttpResponse:
    data = {
        "repetitions": request.POST.get("repetitions"),
        "variants": request.POST.getlist("variant"),
    }
    runs = again.repeat(get_object_or_404(Experiment, pk=pk), data)
    messages.success(request, f"Queued {count(len(runs), 'run')}.")
    return redirect("experiment", pk)


@needs(Role.OPERATOR)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    queued = again.retry(Run.objects.filter(experiment=pk))
    messages.success(request, f"Queued {count(len(queued), 'run')} again.")
    return redirect("experiment", pk)


@needs(Role.OPERATOR)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Experiment, pk=pk)
    if request.method != "POST":
        return render(request, "delete.html", {"experiment": shown})
    shown.remove()
    messages.success(request, f"Deleted {shown}.")
    return redirect("home")


@needs(Role.OPERATOR)
@require_POST
def profile(request: HttpRequest, pk: int) -> HttpResponse:
    data = {"test": request.POST.get("test"), "threads": request.POST.get("threads") or None}
    chosen = data | {"profiles": request.POST.getlist("profiles")}
    runs = again.profile(get_object_or_404(Experiment, pk=pk), chosen)
    queued = count(len(runs), "run")
    messages.success(request, f"Queued {queued}. The profiles will be on that cell's page.")
    return redirect("experiment", pk)
