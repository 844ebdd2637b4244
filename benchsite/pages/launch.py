from typing import Any

import tomli_w
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.fields import Field, place_errors
from benchsite.pages.plan_form import PlanForm, blank_plan, first_preset
from benchsite.pages.presets import apply_preset
from runs.analysis.wording import some
from runs.errors import BadInput
from runs.models import Host, Plan
from runs.workloads.base import Preset
from workers.hosts import registry
from workers.plans import launch as plans
from workers.plans.demo import demo_plan, launch_demo
from workers.plans.schema import read_toml


def _posted(request: HttpRequest) -> dict[str, Any]:
    if "toml" in request.POST:
        return read_toml(request.POST.get("toml", ""))
    return PlanForm.read(request.POST)


@needs(Role.OPERATOR)
def form(request: HttpRequest) -> HttpResponse:
    """Every button posts the whole plan, and gets back the form that shows the edited plan."""
    if request.method != "POST":
        if not (again := request.GET.get("plan", "")).isdecimal():
            return _form(request, blank_plan(), applied=first_preset())
        plan = read_toml(get_object_or_404(Plan, pk=again[:18]).text)
        del plan["seed"]  # more runs deserve an order of their own
        lost = PlanForm.showing(plan).cannot_show(plan)
        return _toml(request, tomli_w.dumps(plan)) if lost else _form(request, plan)

    action, _, number = request.POST.get("action", "launch").partition(" ")
    try:
        plan = _posted(request)
        if action == "launch":
            return redirect(plans.launch(plan).experiment)
        if action == "form" and (lost := PlanForm.showing(plan).cannot_show(plan)):
            raise BadInput(f"The form cannot show {some(lost)}, so the plan stays as text.")
    except BadInput as error:
        errors = error.fields or {"": str(error)}
        if "toml" in request.POST:
            return _toml(request, request.POST.get("toml", ""), errors)
        return _form(request, plan, errors)
    if action == "toml":
        return _toml(request, tomli_w.dumps(plan))
    if "toml" in request.POST:
        return _form(request, plan)
    return _edited(request, plan, action, int(number[:9]) if number.isdecimal() else 0)


def _edited(request: HttpRequest, plan: dict[str, Any], action: str, number: int) -> HttpResponse:
    """The form after one of the buttons that only change it."""
    preset = None
    if action == "add":
        plan["variants"].append({})
    elif action == "remove":
        del plan["variants"][number : number + 1]
    elif action == "preset":
        kind = PlanForm.showing(plan).kind
        preset = apply_preset(plan, kind, number, earlier=request.POST.get("preset"))
    return _form(request, plan, applied=preset)


def _form(
    request: HttpRequest,
    plan: dict[str, Any],
    errors: dict | None = None,
    applied: Preset | None = None,
) -> HttpResponse:
    shown = PlanForm.showing(plan)
    for field in shown.fields:
        field.keep_typed(request.POST)
    context = {
        "form": shown,
        "others": place_errors(shown.fields, errors or {}),
        "refused": bool(errors),
        "presets": shown.kind.presets,
        "preset": applied.title if applied else request.POST.get("preset"),
        # These fields are far from the presets' buttons, and some are folded away.
        "for_every_variant": shown.for_every_variant() if applied else [],
    }
    return render(request, "launch.html", context, status=400 if errors else 200)


def _toml(request: HttpRequest, text: str, errors: dict | None = None) -> HttpResponse:
    field = Field("toml", "Plan", "notes", value=text)
    field.error = "\n".join(place_errors([], errors or {}))
    context = {"toml": field, "refused": bool(errors)}
    return render(request, "launch.html", context, status=400 if errors else 200)


@needs(Role.OPERATOR)
@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    try:
        plan = _posted(request)
        if "toml" not in request.POST:  # the time does not depend on a name not yet typed
            plan.setdefault("experiment", "…")
        context: dict[str, Any] = {"preview": plans.preview(plan)}
    except BadInput as error:
        context = {"problems": place_errors([], error.fields or {"": str(error)})}
    return render(request, "parts/preview.html", context)


@needs(Role.OPERATOR)
@require_POST
def demo(request: HttpRequest) -> HttpResponse:
    plan = demo_plan(registry.check(get_object_or_404(Host, kind=Host.Kind.LOCAL)))
    try:
        experiment, is_new = launch_demo(plan)
    except BadInput as error:
        return _form(request, plan, error.fields or {"": str(error)})
    if not is_new:
        messages.info(request, "This comparison has already been launched.")
    return redirect(experiment)
