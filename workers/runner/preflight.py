"""Finds, before the first long run on a host, the variants that would fail there."""

from posixpath import dirname

from django.utils import timezone

from runs.models import Run
from runs.workloads import workload_from
from runs.workloads.base import Target, Workload
from workers.conditions import environment
from workers.disks import devices
from workers.errors import HostError
from workers.hosts import tools
from workers.rig import Rig
from workers.server import Server
from workers.shell import jobs

SPARE = 1.2  # over the data's estimated size


def tool_versions(rig: Rig, workload: Workload) -> dict[str, str]:
    found = {}
    for tool, program in workload.programs().items():
        found[tool] = tools.version_of(rig.shell, program)
        if not found[tool]:
            remedy = tools.remedy(rig.host.facts, [tool]) if program == tool else ""
            raise HostError(f"{rig.host} has no {program}. {remedy}")
    for path in workload.host_files():
        if rig.shell.attempt('[ -r "$1" ]', path).status:
            raise HostError(f"{rig.host} has no file {path} that benchsite may read.")
    return found


def check_space(rig: Rig, workload: Workload, copied: bool) -> None:
    """With `copied`, the work folder must also take a copy of the data."""
    asked, work, size = rig.requested, dirname(rig.folder), workload.data_bytes() * SPARE
    if "filesystem" in asked and "data_dir" not in asked:
        room = {"the scratch device": devices.size_of(rig.shell, rig.host.scratch_device)}
    else:
        folder = asked.get("data_dir", work)
        room = {folder: devices.free_in(rig.shell, folder)}
    needed = dict.fromkeys(room, size)
    if copied:
        room[work], needed[work] = devices.free_in(rig.shell, work), needed.get(work, 0) + size
    for place, free in room.items():
        if free < needed[place]:
            raise HostError(
                f"Too little disk: about {needed[place] / 2**20:,.0f} MiB are needed, and {place} "
                f"has {free / 2**20:,.0f}. Free some, use less data, or give another data_dir."
            )


def preflight(rig: Rig) -> None:
    """Fails the queued runs of each such variant now. The others go on."""
    assert rig.lease
    run, tried = rig.lease.run, dict[str, str]()
    queued = Run.objects.filter(plan=run.plan_id, host=run.host, status=Run.Status.QUEUED)
    others = queued.exclude(variant=run.variant).select_related("variant")
    for other in {each.variant_id: each for each in others}.values():
        if problem := _problem(rig, other, tried):
            error = f"Checked before the first run: {problem}"
            with rig.lease.writing():
                ending = {"finished_at": timezone.now(), "seconds_left": 0, "error": error}
                queued.filter(variant=other.variant).update(status=Run.Status.FAILED, **ending)
                run.log.create(text=f"{other.variant} cannot run here. {problem}")


def _problem(own: Rig, run: Run, tried: dict[str, str]) -> str:
    rig = Rig(own.shell, own.host, own.folder)
    rig.requested, workload = run.requested, workload_from(run.variant.workload)
    try:
        if not run.client_id:  # a client's tools were checked at launch
            tool_versions(rig, workload)
        check_space(rig, workload, copied=False)
    except HostError as error:
        return str(error)
    # Crossing kernels with mounts makes many variants of one server.
    about_server = ("database", "build", "engine", "settings.", "env.")
    rig.requested = {k: v for k, v in run.requested.items() if k.startswith(about_server)}
    key = str([sorted(rig.requested.items()), run.options.get("allow_mismatch")])
    if key not in tried and workload.database_needs():
        tried[key] = _try_server(rig, workload, run.options.get("allow_mismatch", False))
    return tried.get(key, "")


def _try_server(rig: Rig, workload: Workload, allow_mismatch: bool) -> str:
    folder, all_jobs, needs = f"{rig.folder}/try", f"{rig.folder}/jobs", workload.database_needs()
    assert needs

    def clear() -> None:
        jobs.stop_all(rig.shell, all_jobs)
        rig.shell.script('rm -rf "$1" "$2"/try-* && mkdir "$1"', folder, all_jobs, timeout=600)

    clear()
    try:
        server = Server(rig, Target(folder, folder), f"{all_jobs}/try-")
        server.start(needs, initialise=True)
        observed = server.observe() | environment.CONDITION.observe(rig)
        found = [*server.mismatches(observed), *environment.CONDITION.mismatches(rig, observed)]
        problem = "" if allow_mismatch else "\n".join(str(m) for m in found if m.certain)
    except HostError as error:
        problem = str(error)
    clear()
    return problem
