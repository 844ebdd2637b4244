"""Follows runs at a terminal until they end."""

from collections.abc import Callable

from django.db.models import QuerySet

from benchsite.management import processes
from runs.analysis.wording import count, duration
from runs.errors import BadInput
from runs.models import Host, LogLine, Run
from workers.queue import any_worker
from workers.runner.progress import progress


def follow(runs: QuerySet[Run], say: Callable[[str], None]) -> None:
    """Says the runs' log until they have ended. If the site has no worker, it brings its own."""
    stopping = processes.told_to_stop()
    worker = None
    seen: set[int] = set()  # not a high-water mark: ids need not be committed in order
    try:
        while True:
            state = progress(runs)
            left = "done"
            if state:
                left = f"{duration(state.seconds_left)} left"
            for line in _unseen_lines(runs, seen):
                seen.add(line.pk)
                say(f"[{left}] {line.run}: {line.text}")
            if not state:
                return
            if state.stuck:
                raise BadInput(_why_on_hold(state.on_hold[0]))
            if worker and worker.ended:
                raise BadInput("the worker has stopped, and the runs are still queued")
            if not worker and not any_worker():
                worker = processes.Child(processes.WORKER)
            if stopping.wait(0.5):
                raise BadInput("stopped waiting. The runs go on whenever a worker is running")
    finally:
        if worker:
            processes.stop(worker)
            note = left_running()
            if note:
                say(note)


def _unseen_lines(runs: QuerySet[Run], seen: set[int]) -> list[LogLine]:
    """The lines of the runs' log whose ids are not among `seen`."""
    lines = LogLine.objects.filter(run__in=runs).select_related("run__variant", "run__host")
    unseen = set(lines.values_list("id", flat=True)) - seen
    if not unseen:
        return []
    return [line for line in lines.filter(id__gte=min(unseen)) if line.pk not in seen]


def _why_on_hold(host: Host) -> str:
    problem = ""
    if hasattr(host, "reservation"):
        problem = host.reservation.problem
    return f"{host} {host.hold}. {problem}"


def left_running() -> str:
    """A note on the runs that are under way with no worker to carry on. Empty if there are none."""
    running = Run.objects.filter(status=Run.Status.RUNNING).select_related("experiment", "host")
    if any_worker() or not running:
        return ""
    return (
        f"{count(len(running), 'run')} paused, with a private database still up on "
        f"{', '.join(run.host.name for run in running)}. Start again to carry on, or end it with: "
        f"benchsite cancel {running[0].experiment.name!r}"
    )
