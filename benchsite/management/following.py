"""Follows runs at a terminal until they end."""

from collections.abc import Callable

from django.db.models import QuerySet

from benchsite.management import processes
from runs.analysis.wording import count, duration
from runs.errors import BadInput
from runs.models import LogLine, Run
from workers.queue import any_worker
from workers.runner.progress import progress


def follow(runs: QuerySet[Run], say: Callable[[str], None]) -> None:
    """Brings a worker of its own for as long as the site has none."""
    stopping, worker = processes.told_to_stop(), None
    lines = LogLine.objects.filter(run__in=runs).select_related("run__variant", "run__host")
    seen: set[int] = set()  # not a high-water mark: ids need not be committed in order
    try:
        while True:
            state = progress(runs)
            new = set(lines.values_list("id", flat=True)) - seen
            for line in lines.filter(id__gte=min(new)) if new else ():
                if line.pk not in seen:
                    seen.add(line.pk)
                    left = f"{duration(state.seconds_left)} left" if state else "done"
                    say(f"[{left}] {line.run}: {line.text}")
            if not state:
                return
            if state.stuck:
                host = state.on_hold[0]
                why = host.reservation.problem if hasattr(host, "reservation") else ""
                raise BadInput(f"{host} {host.hold}. {why}")
            if worker and worker.ended:
                raise BadInput("the worker has stopped, and the runs are still queued")
            if not worker and not any_worker():
                worker = processes.Child(processes.WORKER)
            if stopping.wait(0.5):
                raise BadInput("stopped waiting. The runs go on whenever a worker is running")
    finally:
        if worker:
            processes.stop(worker)
            if note := left_running():
                say(note)


def left_running() -> str:
    running = Run.objects.filter(status=Run.Status.RUNNING).select_related("experiment", "host")
    if any_worker() or not running:
        return ""
    return (
        f"{count(len(running), 'run')} paused, with a private database still up on "
        f"{', '.join(run.host.name for run in running)}. Start again to carry on, or end it with: "
        f"benchsite cancel {running[0].experiment.name!r}"
    )
