"""Puts back what a run changed on its host."""

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from runs.models import Change, Host, Run, audit
from workers.conditions import all_conditions
from workers.conditions.kernel import CHANGE as BOOT
from workers.errors import HostError
from workers.lease import Lease
from workers.rig import Rig


def undo_changes(rig: Rig, lease: Lease) -> None:
    """Newest first. One that fails does not keep the others from being tried."""
    changes = lease.run.changes.order_by("-id")
    _undo(rig, lease, list(changes.exclude(what=BOOT)))
    if not successor(lease.run):
        # The reboot comes first here, since it also clears what would not go back.
        _undo(rig, lease, list(changes.filter(what=BOOT)) + list(changes.exclude(what=BOOT)))
    if left := changes.exclude(problem=""):
        raise HostError("\n".join(f"Not restored: {c.what}. {c.problem}" for c in left))


def _undo(rig: Rig, lease: Lease, changes: list[Change]) -> None:
    for change in changes:
        row = Change.objects.filter(pk=change.pk)
        try:
            all_conditions()[change.condition].restore(rig, change)
        except HostError as error:
            with lease.writing():
                row.update(problem=str(error))
        else:
            with lease.writing():
                row.delete()


def successor(run: Run) -> Run | None:
    """The next run, if it reboots anyway and the boot is all that is left to undo."""
    if run.outcome != Run.Status.SUCCEEDED or [c.what for c in run.changes.all()] != [BOOT]:
        return None
    queued = run.host.runs.filter(status=Run.Status.QUEUED, host__paused=False)
    following = queued.order_by("id").first()
    reboots = following and following.options.get("boot") == "restart"
    return following if following and reboots and following.client_id == run.client_id else None


def hand_over(run: Run) -> bool:
    """Saves a reboot. The next run starts at once, so even its cancel must restore the host."""
    following = successor(run)
    started = {"status": Run.Status.RUNNING, "started_at": timezone.now(), "lease_until": Now()}
    if not following or not Run.objects.filter(pk=following.pk, status="queued").update(**started):
        return False
    run.changes.update(run=following)
    run.reservations.update(run=following)
    return True


def restore_again(host: Host) -> None:
    """Hands the tidying of an out-of-service host back to the workers."""
    audit(f"asked for {host} to be restored")
    Run.objects.filter(reservations__host=host, lease_until=None).update(lease_until=Now())


@transaction.atomic
def release(host: Host) -> None:
    """For when someone has put an out-of-service host right by hand."""
    audit(f"put {host} back in service by hand")
    for run in Run.objects.select_for_update().filter(reservations__host=host, lease_until=None):
        run.changes.all().delete()
        run.reservations.all().delete()
