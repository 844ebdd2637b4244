from copy import copy
from typing import Any

from django.contrib import messages
from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchsite.access import Role, needs
from benchsite.pages.fields import Field, place_errors
from runs import conditions
from runs.errors import BadInput
from runs.models import Host, Reservation, Run, audit
from workers.hosts import identity, keys, registry
from workers.runner.queue import any_worker
from workers.runner.restore import release, restore_again

PASSING = ("cmdline", "boot_id", "load_average", "busy_cpus", "mount_defaults")


@needs(Role.READER)
def hosts(request: HttpRequest) -> HttpResponse:
    rows = Host.objects.annotate(run_count=Count("runs")).select_related("reservation")
    rows = rows.order_by("name")
    context = {
        "runnable": [host for host in rows if host.runnable],
        "no_worker": not any_worker(),
        "imported": [host for host in rows if not host.runnable and host.run_count],
    }
    return render(request, "hosts.html", context)


@needs(Role.READER)
def host(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Host, pk=pk)
    observed = shown.facts.get("observed", {})
    keys_found = conditions.in_order(set(observed))
    runs = shown.runs.select_related("experiment", "variant", "kernel").defer("observed", "steps")
    waiting = Run.objects.filter(Q(host=shown) | Q(client=shown), status=Run.Status.QUEUED)
    context = {
        "host": shown,
        "fingerprint": keys.fingerprint(shown.host_key) if shown.host_key else "",
        "observed": [(k, observed[k]) for k in keys_found if "." not in k and k not in PASSING],
        "details": [(k, observed[k]) for k in keys_found if "." in k],
        "permissions": Host.Permission.choices,
        "scratch_identity": identity.describe(shown.scratch_identity or {}),
        "shortfalls": registry.shortfalls(shown),
        "held": Reservation.objects.filter(host=shown).select_related("run").first(),
        "queue": waiting.values("experiment", "experiment__name")
        .annotate(runs=Count("id"), first=Min("id"))
        .order_by("first"),
        "runs": runs.exclude(status=Run.Status.QUEUED).order_by("-id")[:30],
    }
    return render(request, "host.html", context)


def _fields(over_ssh: bool) -> list[Field]:
    jumps = Host.objects.filter(kind=Host.Kind.SSH)
    reach = [
        Field("address", "Address", example="nuc1.example.org"),
        Field("port", "Port", "number"),
        Field("user", "SSH user", help="It need not be root"),
        Field(
            "jump",
            "Jump host",
            "select",
            "",
            "none",
            choices=list(jumps.values_list("name", flat=True)),
        ),
        Field("use_agent", "Use an SSH agent", "flag", "That of the site and its workers"),
    ]
    folders = [
        Field(name, str(field.verbose_name).capitalize(), help=str(field.help_text))
        for name in ("work_dir", "tool_path", "listen_address")
        for field in Host._meta.fields
        if field.name == name
    ]
    return [Field("name", "Name", example="nuc1"), *(reach if over_ssh else []), *folders]


@needs(Role.ADMINISTRATOR)
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Adds a host or changes one. A key that is not the pinned one must be confirmed."""
    stored = get_object_or_404(Host, pk=pk) if pk else None
    over_ssh = not stored or stored.kind != Host.Kind.LOCAL
    pinned = keys.fingerprint(stored.host_key) if stored and stored.host_key else ""
    fields = _fields(over_ssh)
    context: dict[str, Any] = {"stored": stored, "fields": fields, "pinned": pinned}
    context["keyed"] = "keyed" in request.POST
    if over_ssh:
        context["public_key"] = keys.site_public_key()
    for field in fields:
        posted = request.method == "POST"
        field.value = field.read(request.POST) if posted else getattr(stored or Host(), field.path)
    if request.method != "POST":
        return render(request, "host_form.html", context)

    try:
        values: dict[str, Any] = {
            field.path: "" if field.value is None else field.value for field in fields
        }
        if over_ssh and (empty := [name for name in ("address", "user") if not values[name]]):
            raise BadInput(fields=dict.fromkeys(empty, "is required"))
        values["listen_address"] = values["listen_address"] or None
        if over_ssh:
            values["jump"] = Host.named(str(values["jump"])) if values["jump"] else None
            values["use_agent"] = bool(values["use_agent"])
            # Between the two steps the key waits in the session, sealed, and never in the page.
            if key := request.POST.get("key", "").replace("\r\n", "\n").strip():
                request.session["key"] = keys.seal(key, request.POST.get("passphrase", ""))
            if context["keyed"] or key:
                context["keyed"], values["private_key"] = True, request.session.get("key", "")
        draft = registry.draft(values.pop("name"), copy(stored), **values)
        if not over_ssh:
            draft.save()
            audit(f"changed the host {draft}")
            return redirect(registry.check(draft))
        context["shown"] = shown = registry.shown_fingerprint(draft)
        if shown not in (pinned, request.POST.get("fingerprint")):
            return render(request, "host_form.html", context)
        registry.register(draft, shown)
        request.session.pop("key", None)
    except BadInput as error:
        context["others"] = place_errors(fields, error.fields or {"": str(error)})
        return render(request, "host_form.html", context, status=400)
    messages.success(request, f"{draft.name} is saved and checked.")
    return redirect(draft)


@needs(Role.OPERATOR)
@require_POST
def check(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(registry.check(get_object_or_404(Host.objects.exclude(kind="imported"), pk=pk)))


@needs(Role.ADMINISTRATOR)
@require_POST
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Host, pk=pk)
    if request.POST.get("action") == "release":
        release(shown)
    else:
        restore_again(shown)
        messages.success(request, "A worker will try again.")
    return redirect(shown)


@needs(Role.ADMINISTRATOR)
@require_POST
def allow(request: HttpRequest, pk: int) -> HttpResponse:
    shown, device = get_object_or_404(Host, pk=pk), request.POST.get("scratch_device", "").strip()
    try:
        registry.allow(shown, request.POST.getlist("allowed"), device)
        messages.success(request, "Saved what runs may do here.")
    except BadInput as error:
        messages.error(request, f"Nothing was saved. {' '.join(error.fields.values())}")
    return redirect(shown)


@needs(Role.OPERATOR)
@require_POST
def delete_copy(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(
        registry.delete_copy(get_object_or_404(Host, pk=pk), request.POST.get("name", ""))
    )


@needs(Role.OPERATOR)
@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(registry.pause(get_object_or_404(Host, pk=pk), "resume" not in request.POST))


@needs(Role.ADMINISTRATOR)
@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    registry.remove(get_object_or_404(Host, pk=pk))
    messages.success(request, "The host is deleted, and its results are kept.")
    return redirect("hosts")
