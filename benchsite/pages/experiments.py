from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import slugify

from benchsite.access import Role, needs
from benchsite.pages.asking import asked
from benchsite.pages.document import document
from benchsite.pages.live import live_part, live_response
from runs.models import Experiment, Run


@needs(Role.READER)
def experiment(request: HttpRequest, pk: int) -> HttpResponse:
    # Read first, so that what arrives while the rest is read shows as a change.
    context = live_part(Run.objects.filter(experiment=pk), "experiment", pk) | asked(request, pk)
    shown, colours = context["experiment"], context["layout"].colours
    runs = shown.runs.select_related("variant", "host", "kernel").defer("observed", "steps")
    context |= {
        "runs": [(run, colours.get(run.variant.name)) for run in runs.order_by("id")],
        "failed": runs.filter(status="failed", retried=False).order_by("-id")[:3],
        "plans": shown.plans.all(),
    }
    return render(request, "experiment.html", context)


@needs(Role.READER)
def picked(request: HttpRequest) -> HttpResponse:
    context = asked(request, None) if any(request.GET.getlist("pick")) else {}
    chosen = (
        [pick.variant.experiment_id for pick in context["report"].picks.values()] if context else []
    )
    named = Experiment.objects.filter(name__icontains=request.GET.get("q", "").strip())
    listed = [*chosen, *named.order_by("-id").values_list("id", flat=True)[:12]]
    rows = Run.objects.filter(experiment__in=listed).order_by("-experiment", "variant", "host")
    choices: dict[str, dict[tuple[int, str], list[str]]] = {}
    names = ("experiment__name", "variant", "variant__name", "host__name")
    for title, variant, name, host in rows.values_list(*names).distinct():
        choices.setdefault(title, {}).setdefault((variant, name), []).append(host)
    context["choices"] = {
        title: [
            choice
            for (variant, name), hosts in variants.items()
            for choice in [(str(variant), name)]
            + [(f"{variant}@{host}", f"{name} on {host}") for host in hosts if len(hosts) > 1]
        ]
        for title, variants in choices.items()
    }
    return render(request, "picked.html", context | {"picks": request.GET.getlist("pick")})


@needs(Role.READER)
def download(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    layout = asked(request, pk)["layout"]
    name = slugify(layout.report.title)[:100] or "report"
    headers = {"Content-Disposition": f'attachment; filename="{name}.html"'}
    return HttpResponse(document(layout.report, layout.relative), headers=headers)


@needs(Role.READER)
def live(request: HttpRequest, pk: int) -> HttpResponse:
    return live_response(request, get_object_or_404(Experiment, pk=pk).runs.all(), "experiment", pk)
