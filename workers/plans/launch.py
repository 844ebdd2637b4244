"""From a plan to queued runs, and cancelling them."""

import random
import secrets
from collections import defaultdict
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from runs.analysis import wording
from runs.errors import BadInput
from runs.models import Experiment, Host, Plan, Run, Variant, actor, audit
from workers.conditions.kernel import Kernel
from workers.nudging import nudge
from workers.plans.admission import Placement, place
from workers.plans.arms import CheckedPlan, check_plan
from workers.plans.variants import clashes, requested_for, store_variant

QUICK_SECONDS = 45  # a round that short shows its own failures soon enough


class Preview(NamedTuple):
    """A plan that its hosts can run, and what running it would take."""

    checked: CheckedPlan
    placements: list[Placement]
    runs: int
    reboots: int
    seconds: float  # hosts run side by side, so this is the busiest one's time
    extends: Experiment | None  # the experiment of that name, if there is one already


def preview(data: Any, recheck: bool = False) -> Preview:
    """Refuses all that launch() would refuse, or tells how long the plan would take."""
    return preview_checked(check_plan(data), recheck)


def preview_checked(checked: CheckedPlan, recheck: bool) -> Preview:
    """Sets a plan against its experiment and its hosts. With `recheck`, this may use SSH."""
    experiment = Experiment.objects.filter(name=checked.plan.experiment).first()
    if experiment:
        _refuse_clashes(experiment, checked)
    placements = place(checked.chosen, recheck, every=checked.arms)
    cell = checked.plan.profile_only
    for placement in placements:
        placement.options["profiles"] = list(checked.plan.profiles)
        if cell:
            placement.options["profile_only"] = [cell.test, cell.threads]
    return Preview(
        checked,
        placements,
        runs=checked.rounds * len(placements),
        reboots=_reboots(placements, checked.rounds),
        seconds=_seconds(placements, checked.rounds),
        extends=experiment,
    )


def _rebooting_hosts(placements: list[Placement]) -> list[Host]:
    """The host of each placement whose runs begin with a boot."""
    return [
        placement.host for placement in placements if placement.options.get("boot") == "restart"
    ]


def _reboots(placements: list[Placement], rounds: int) -> int:
    """Each host that reboots ends with one more boot, back into its default kernel."""
    hosts = _rebooting_hosts(placements)
    return rounds * len(hosts) + len(set(hosts))


def _seconds(placements: list[Placement], rounds: int) -> float:
    """How long the busiest host works, with its last boot."""
    busy: dict[Host, float] = defaultdict(float)
    for host in _rebooting_hosts(placements):
        busy[host] = Kernel.seconds
    for placement in placements:
        busy[placement.host] += sum(map(placement.seconds, range(rounds)))
    return max(busy.values())


def launch(data: Any) -> Plan:
    """Checks a plan against its hosts, and queues its runs."""
    return enqueue(preview(data, recheck=True))


def enqueue(admitted: Preview) -> Plan:
    """Stores a plan and its runs. It reaches no host, so it may be part of a transaction."""
    checked = admitted.checked
    seed = checked.plan.seed
    if seed is None:
        seed = secrets.randbelow(2**31)
    with transaction.atomic():
        experiment = Experiment.locked(checked.plan.experiment)
        _refuse_clashes(experiment, checked)  # again, now that it is ours
        workload = checked.arms[0].workload
        experiment.workload = workload.name
        experiment.notes = experiment.notes or checked.plan.notes
        experiment.save()
        if workload.headline:
            experiment.note_metrics([workload.headline])
        plan = experiment.plans.create(
            text=checked.text(seed), seed=seed, launched_by=actor.get()()
        )
        runs = _shuffled_runs(plan, admitted.placements, checked.rounds)
        Run.objects.bulk_create(runs, batch_size=500)
        audit(f"launched {wording.count(len(runs), 'run')} of {experiment.name!r}")
        transaction.on_commit(nudge)
    return plan


def _shuffled_runs(plan: Plan, placements: list[Placement], repetitions: int) -> list[Run]:
    """Each round has every variant once, in an order of its own, so that drift hits all alike."""
    entrants = []
    for placement in placements:
        variant = store_variant(plan.experiment, placement.arm)
        done = last_repetition(variant, placement.host)
        entrants.append((placement, variant, done))
    shuffler = random.Random(plan.seed)
    runs = []
    for round_ in range(repetitions):
        for placement, variant, done in shuffler.sample(entrants, len(entrants)):
            run = Run(
                experiment=plan.experiment,
                plan=plan,
                variant=variant,
                host=placement.host,
                client=placement.client,
                repetition=0 if placement.profiles_only else done + 1 + round_,
                profiles_only=placement.profiles_only,
                requested=requested_for(variant, placement.arm),
                options=placement.options_for(round_),
                seconds_planned=placement.seconds(round_),
                seconds_left=placement.seconds(round_),
            )
            runs.append(run)
    for run in _first_run_on_each_host(runs):
        run.options["first"] = _checks_the_others(run, placements)
    return runs


def _first_run_on_each_host(runs: list[Run]) -> list[Run]:
    first: dict[Host, Run] = {}
    for run in runs:
        first.setdefault(run.host, run)
    return list(first.values())


def _checks_the_others(run: Run, placements: list[Placement]) -> bool:
    """Whether a host's first run should begin by trying the other variants there."""
    on_its_host = [placement for placement in placements if placement.host == run.host]
    if len(on_its_host) == 1 or run.options["skip_preflight"]:
        return False
    return sum(placement.seconds(1) for placement in on_its_host) > QUICK_SECONDS


def last_repetition(variant: Variant, host: Host) -> int:
    """The highest number that a variant has used on a host, or 0."""
    return variant.runs.filter(host=host).aggregate(last=Max("repetition"))["last"] or 0


def _refuse_clashes(experiment: Experiment, checked: CheckedPlan) -> None:
    problems = clashes(experiment, checked.chosen)
    if problems:
        raise BadInput(fields=problems)


def cancel(runs: QuerySet[Run]) -> int:
    """Cancels runs, and returns how many.

    Queued runs end at once. A running one ends when its worker has tidied the host.
    """
    with transaction.atomic():
        active = runs.filter(status__in=Run.ACTIVE).values_list("experiment__name")
        for name, number in active.annotate(Count("id")):
            audit(f"cancelled {wording.count(number, 'run')} of {name!r}")
        queued = runs.filter(status=Run.Status.QUEUED).update(
            status=Run.Status.CANCELLED, finished_at=timezone.now(), seconds_left=0
        )
        return queued + runs.filter(status=Run.Status.RUNNING).update(cancel_requested=True)
