"""Takes a run through its steps, from wherever the last worker left it."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing, suppress

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.utils import timezone

from runs.models import Run
from runs.workloads import workload_from
from workers.boot.restart import restarting
from workers.errors import Cancelled, LeaseLost, Trouble, Unreachable
from workers.lease import Lease
from workers.runner.bench import Bench
from workers.runner.restore import hand_over
from workers.runner.steps import steps_for
from workers.telemetry import profiling

logger = logging.getLogger(__name__)

AFTER_SET_UP = ("verify", "load", "keep_data", "settle", "measure")
PAUSE_SECONDS = 1
FIRST_CONTACT_SECONDS = 10
MAX_LOSSES = 50  # in one step: a host may connect every time, and hang on the same command


def execute(run_id: int) -> None:
    if lease := Lease.claim(run_id):
        with suppress(LeaseLost):
            _carry_on(lease)


def _carry_on(lease: Lease) -> None:
    run = lease.run
    if run.steps:
        lease.write("A worker picked the run up again")
    else:
        workload = workload_from(run.variant.workload)
        lease.write(steps=steps_for(workload, run.requested, run.options))
    last = len(run.steps) - 1
    if not run.outcome:
        outcome, error = _attempt(lease, until=last)
        lease.write(error, outcome=outcome, error=error, step=last)
    while True:
        # Without a folder or a change, the run never got as far as touching the host.
        touched = run.folder or run.changes.exists()
        if _end(lease, _attempt(lease, until=last + 1)[1] if touched else ""):
            return


def _attempt(lease: Lease, until: int) -> tuple[str, str]:
    """Runs the steps before `until`. Returns how that went, and why."""
    run = lease.run
    try:
        with closing(Bench(lease)) as bench:
            _run_steps(bench, until)
    except Cancelled:
        return Run.Status.CANCELLED, ""
    except Trouble as error:
        return Run.Status.FAILED, f"{run.activity}: {error}".replace("\0", "")
    except (LeaseLost, OperationalError, InterfaceError):
        raise  # the lease runs out, and the run is picked up again
    except Exception as error:
        # A fault of ours must not leave the run to be picked up and fail again for ever.
        logger.exception("Run %s broke", run.pk)
        return Run.Status.FAILED, f"{run.activity}: a fault in benchsite itself: {error!r}"
    return Run.Status.SUCCEEDED, ""


def _run_steps(bench: Bench, until: int) -> None:
    lease, run = bench.lease, bench.run
    while run.step < until:
        step, following = run.steps[run.step], run.step + 1
        lease.write(
            "" if step["do"] == "measure" else step["label"],
            activity=step["label"],
            step_started_at=timezone.now(),
            seconds_left=sum(later["seconds"] for later in run.steps[run.step :]),
        )
        action = getattr(bench, step["do"])
        _persist(bench, bench.undisturbed()(action) if step["do"] in AFTER_SET_UP else action)
        if step["do"] == "tidy":
            return
        lease.write(step=following)
    profiling.require_a_profile(run)


def _persist(bench: Bench, step: Callable[[], None]) -> None:
    """Repeats a step through broken connections."""
    lost_at, losses = None, 0
    while True:
        try:
            bench.attach()
            lost_at = None
            return step()
        except Unreachable as error:
            bench.close()
            if lost_at is None:
                lost_at, losses = time.monotonic(), losses + 1
                bench.lease.write(f"{str(error).rstrip('.')}. Reconnecting.")
            run = bench.run
            waited = time.monotonic() - lost_at >= _patience(run) and not restarting(run.state)
            if waited or losses > MAX_LOSSES:
                raise
            bench.shell.sleep(PAUSE_SECONDS)


def _patience(run: Run) -> float:
    """Short for a host that has not answered since the launch: it is probably off."""
    answered = Run.objects.filter(plan=run.plan_id, host=run.host_id).exclude(folder="").exists()
    return min(settings.RECONNECT_SECONDS, math.inf if answered else FIRST_CONTACT_SECONDS)


def _end(lease: Lease, problem: str) -> bool:
    """False if a boot was left for the next run to undo, and that run has been cancelled since."""
    run = lease.run
    with lease.writing():
        if problem:  # the host stays reserved, which keeps other runs off it
            run.reservations.update(problem=problem)
            run.log.create(text=f"{problem}\nThe host is out of service until it is restored.")
        elif run.changes.exists() and not hand_over(run):
            return False
        else:
            run.reservations.all().delete()
            run.log.create(text=f"The run {'was ' * (run.outcome == 'cancelled')}{run.outcome}")
        ending = {"status": run.outcome, "finished_at": run.finished_at or timezone.now()}
        lease.write("", **ending, lease_until=None, seconds_left=0, activity="")
    return True
