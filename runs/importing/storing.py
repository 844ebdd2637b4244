"""Sorts results that were measured elsewhere into variants and runs. Call inside a transaction."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from django.db import IntegrityError

from runs import conditions, metrics
from runs.errors import BadInput, Conflict
from runs.importing.naming import Naming, identity
from runs.models import (
    Experiment,
    Host,
    Import,
    Kernel,
    Measurement,
    Metric,
    MountOptions,
    Run,
    Variant,
    Watch,
)
from runs.models.locking import shared_row
from runs.results import Cell, MetricKind, Result, Source

UNNAMED_HOST = "unnamed host"


class Taken(Conflict):
    """That repetition is stored already."""


def define_metrics(results: Sequence[Result], given: Mapping[str, MetricKind]) -> None:
    """Makes sure that every metric has a row, and that the input means the same by its name."""
    first_seen: dict[str, str] = {}
    for result in results:
        for name in result.metrics:
            first_seen.setdefault(name, result.where)
    stored = Metric.objects.in_bulk(first_seen)
    for name, where in sorted(first_seen.items()):
        said = given.get(name, MetricKind("", None))
        metric = stored.get(name)
        if not metric:
            kind = metrics.known(name) or said
            if not kind.unit or kind.higher_is_better is None:
                raise BadInput(
                    f"{where}: {name!r} is not a known metric, so it needs a unit and a direction "
                    "(higher or lower)"
                )
            metric = shared_row(Metric, kind._asdict(), name=name)
        if said.higher_is_better not in (None, metric.higher_is_better):
            raise Conflict(f"{where}: for {name}, {metric.direction} is better")
        if said.unit and not metrics.same_unit(name, said.unit, metric.unit):
            raise Conflict(f"{where}: {name} is in {metric.unit}, not {said.unit}")


def store(
    experiment: Experiment,
    results: Sequence[Result],
    imported: Import | None = None,
    whole: bool = False,
    naming: Naming | None = None,
) -> list[Run]:
    """Stores results, and returns the runs that gained some. The experiment must be locked.

    With `whole`, the results are a run of their own, and may not join one that is stored.
    """
    sorter = _Sorter(naming or Naming(experiment, results), may_join=not whole)
    placed = [(sorter.place(result), result) for result in results]
    try:
        Run.objects.bulk_create(sorter.new_runs, batch_size=500)
    except IntegrityError:
        raise Taken("that repetition is stored already") from None
    Measurement.store(placed, imported)
    experiment.note_metrics(chain.from_iterable(result.metrics for result in results))
    Watch.note_a_change(experiment.pk)
    return list(dict.fromkeys(run for run, _ in placed))


@dataclass
class _Slot:
    """A run, stored or new, and the cells that it has so far."""

    run: Run
    where: str
    cells: dict[Cell, str] = field(default_factory=dict)  # and where each came from

    def objection(self, result: Result) -> str:
        """Why the result cannot be part of this run, if it cannot."""
        source = result.source
        run = self.run
        if run.plan_id:
            return "is a run that benchsite launched"
        if result.cell in self.cells:
            return f"already has {result.cell}, from {self.cells[result.cell]}"
        if run.requested != source.conditions:
            keys = conditions.differing([run.requested, source.conditions])
            if keys:
                return f"has another {keys[0]} in {self.where}"
        if (run.status, run.excluded) != (source.status, source.excluded):
            return f"has another status or exclusion in {self.where}"
        # A run keeps one start time. The result's own would be lost, and it would seem new again.
        has_own_start = source.started_at not in (None, run.started_at)
        if run.pk and has_own_start and source.repetition is None:
            return "started at another time"
        return ""


class _Repetitions:
    """The runs of one variant on one host, by their numbers."""

    def __init__(self, variant: Variant, host: Host, may_join: bool) -> None:
        self.variant = variant
        self.host = host
        self.slots: dict[int, _Slot | None] = {}  # a stored one is read when needed
        self.by_conditions: dict[frozenset, list[int]] = defaultdict(list)  # in rising order
        self.lowest_free = 1
        self.next_to_try: dict[tuple[Cell, frozenset], int] = {}
        if may_join:
            stored = variant.runs.measuring().filter(host=host).order_by("repetition")
            for number, requested in stored.values_list("repetition", "requested"):
                self.note(number, identity(requested))

    def note(self, number: int, alike: frozenset, slot: _Slot | None = None) -> None:
        """Takes a number for a run. `alike` is the identity of the run's conditions."""
        self.slots[number] = slot
        insort(self.by_conditions[alike], number)
        while self.lowest_free in self.slots:
            self.lowest_free += 1

    def slot(self, number: int) -> _Slot | None:
        """The run with this number, or None if the number is free."""
        if number in self.slots and not self.slots[number]:
            run = self.variant.runs.measuring().get(host=self.host, repetition=number)
            where = f"the stored run {run.pk}"
            cells = run.measurements.values_list("test", "threads")
            self.slots[number] = _Slot(run, where, {Cell(*cell): where for cell in cells})
        return self.slots.get(number)

    def number_for(self, result: Result, alike: frozenset) -> int:
        """The lowest number that is free, or whose run has these conditions and takes it."""
        turn = (result.cell, alike)
        candidates = self.by_conditions[alike]
        number = self.lowest_free
        for i in range(bisect_left(candidates, self.next_to_try.get(turn, 1)), len(candidates)):
            if candidates[i] > self.lowest_free:
                break
            slot = self.slot(candidates[i])
            if slot and not slot.objection(result):
                number = candidates[i]
                break
        self.next_to_try[turn] = number + 1
        return number


class _Sorter:
    """Finds the run of each result, and makes the variants, hosts and runs that are missing."""

    def __init__(self, naming: Naming, may_join: bool) -> None:
        self.naming = naming
        self.may_join = may_join
        self.experiment = naming.experiment
        self.variants = dict(naming.variants)
        self.hosts: dict[str, Host] = {}
        self.repetitions: dict[tuple[Variant, Host], _Repetitions] = {}
        self.identities: dict[frozenset, frozenset] = {}  # of each spelling of conditions
        self.new_runs: list[Run] = []
        self.by_source: dict[int, _Slot] = {}
        self.shared: dict[
            frozenset, dict[str, Any]
        ] = {}  # the rows that runs with equal conditions share

    def place(self, result: Result) -> Run:
        """The result's run. With no repetition given, a cell's nth value belongs to the nth run."""
        source = result.source
        cell = result.cell
        slot = self.by_source.get(id(source))
        if slot and cell not in slot.cells:
            slot.cells[cell] = result.where
            return slot.run
        variant = self._variant(source)
        host = self._host(source.host or UNNAMED_HOST)
        repetitions = self._repetitions(variant, host)
        alike = self._identity(source)
        number = source.repetition
        if number is None:
            number = repetitions.number_for(result, alike)
        slot = repetitions.slot(number)
        if slot:
            objection = slot.objection(result)
            if objection:
                raise Taken(f"{result.where}: {slot.run} {objection}")
        else:
            slot = _Slot(self._create(variant, host, number, source), result.where)
            repetitions.note(number, alike, slot)
        slot.cells[cell] = result.where
        if source.repetition is not None:
            self.by_source[id(source)] = slot
        return slot.run

    def _variant(self, source: Source) -> Variant:
        name = self.naming.variant_of(source)
        if name not in self.variants:
            variants = self.experiment.variants
            self.variants[name] = variants.create(name=name, conditions=source.conditions)
        return self.variants[name]

    def _host(self, name: str) -> Host:
        if name not in self.hosts:
            self.hosts[name] = shared_row(Host, name=name)
        return self.hosts[name]

    def _repetitions(self, variant: Variant, host: Host) -> _Repetitions:
        if (variant, host) not in self.repetitions:
            self.repetitions[variant, host] = _Repetitions(variant, host, self.may_join)
        return self.repetitions[variant, host]

    def _identity(self, source: Source) -> frozenset:
        spelling = frozenset(source.conditions.items())
        if spelling not in self.identities:
            self.identities[spelling] = identity(source.conditions)
        return self.identities[spelling]

    def _create(self, variant: Variant, host: Host, repetition: int, source: Source) -> Run:
        """Makes a run for imported results, and adds it to those that are still to be saved."""
        key = frozenset(source.conditions.items())
        if key not in self.shared:
            self.shared[key] = {
                "kernel": Kernel.of(source.conditions),
                "mount_options": MountOptions.of(source.conditions),
            }
        observed = dict(source.conditions)
        if source.tool:
            observed["tool"] = source.tool
        run = Run(
            experiment=self.experiment,
            variant=variant,
            host=host,
            repetition=repetition,
            status=source.status,
            started_at=source.started_at,
            excluded=source.excluded,
            mismatch=source.mismatch,
            # Nobody watched the host, so the reporter's word stands for both sides.
            requested=source.conditions,
            observed=observed,
            **self.shared[key],
        )
        self.new_runs.append(run)
        return run
