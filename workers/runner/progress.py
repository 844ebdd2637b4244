"""How far a set of runs has got."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet, Sum
from django.utils import timezone

from runs.models import Host, Reservation, Run
from workers.queue import any_worker


@dataclass
class Progress:
    total: int
    finished: int
    running: list[Run]
    percent: int
    seconds_left: float
    on_hold: list[Host]  # that some of these runs wait for
    behind: list[Reservation]  # other runs, on hosts that these need
    stuck: bool  # nothing can go on until one of those is back
    no_worker: bool


def progress(runs: QuerySet[Run]) -> Progress | None:
    """Over the launches that are still going. None once all runs have ended."""
    active = runs.filter(status__in=Run.ACTIVE)
    last = dict(active.values_list("host").annotate(last=Max("id")))
    if not last:
        return None
    launched = runs.filter(plan__in=active.values("plan"))
    totals = launched.aggregate(runs=Count("id"), planned=Sum("seconds_planned"))
    own = set(active.values_list("id", flat=True))

    # Other experiments' runs count toward the wait where they are ahead on the same host.
    left: dict[int, float] = defaultdict(float)
    own_left, running = 0.0, []
    ahead = Run.objects.filter(status__in=Run.ACTIVE, host__in=last).order_by("id")
    queued = ahead.filter(status="queued").values_list("id", "host", "seconds_left")
    for run_id, host, seconds in queued:
        left[host] += seconds if run_id <= last[host] else 0
        own_left += seconds if run_id in own else 0
    for run in ahead.filter(status="running").select_related("variant", "host").defer("observed"):
        seconds = _seconds_left(run)
        left[run.host_id] += seconds
        if run.pk in own:
            own_left += seconds
            running.append(run)

    needed = {*last, *active.values_list("client", flat=True).distinct()}
    hosts = list(Host.objects.filter(pk__in=needed).select_related("reservation").defer("facts"))
    held = [host for host in hosts if host.hold]
    others = Reservation.objects.filter(host__in=needed, problem="").exclude(run__in=own)
    return Progress(
        total=totals["runs"],
        finished=totals["runs"] - len(own),
        running=running,
        percent=int(100 * (1 - own_left / totals["planned"])) if totals["planned"] else 0,
        seconds_left=max(left.values(), default=0),
        on_hold=held,
        behind=list(others.select_related("host", "run__experiment")),
        stuck=not running and sum(not host.paused for host in held) >= len(last),
        no_worker=not any_worker(),
    )


def _seconds_left(run: Run) -> float:
    if not run.step_started_at:
        return run.seconds_left
    elapsed = (timezone.now() - run.step_started_at).total_seconds()
    return max(0, run.seconds_left - min(elapsed, run.steps[run.step]["seconds"]))
