"""The part of an experiment that an export holds: what its page shows for the same parameters."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from django.db.models import Case, Prefetch, Q, When
from pydantic import Field

from runs import conditions
from runs.analysis.facts import RunFacts
from runs.models import Experiment, Measurement, Run
from runs.reporting.comparing import report
from runs.reporting.grouping import Grouping
from runs.reporting.question import Filters, Question
from runs.reporting.selecting import narrowed, picks_of
from runs.results import Cell


class Selection(Filters):
    """What to export. The filters on cells judge the first metric that is named."""

    test: list[str] = Field([], description="Only these")
    metric: list[str] = Field([], description="Only these")

    @property
    def question(self) -> Question:
        """The comparison whose verdicts and ratios the filters on cells go by."""
        filters = self.model_dump(include=set(Filters.model_fields))
        if self.metric:
            return Question(**filters, metric=self.metric[0])
        return Question(**filters)


class Excerpt:
    """The runs and measurements that a selection keeps, read a few runs at a time."""

    def __init__(self, experiment: Experiment, asked: Selection) -> None:
        self.experiment = experiment
        self.asked = asked
        self.picks = picks_of(experiment, asked.pick)
        self._names = {(pick.variant.pk, pick.host): name for name, pick in self.picks.items()}
        self._grouping = Grouping(asked.group)
        self._listed = None
        if asked.filters_cells:
            self._listed = _listed_cells(experiment, asked.question)

    @property
    def experiments(self) -> list[Experiment]:
        """The experiment, and any others from which variants were picked."""
        picked = [pick.variant.experiment for pick in self.picks.values()]
        return list(dict.fromkeys([self.experiment, *picked]))

    def name_of(self, run: Run) -> str:
        """What the page calls the run's variant. Empty if the run was not picked."""
        on_all_hosts = self._names.get((run.variant_id, ""))
        return on_all_hosts or self._names.get((run.variant_id, run.host.name), "")

    def runs(self, with_measurements: bool = True) -> Iterator[Run]:
        """The runs to export. The baseline's come first, so that an import keeps the baseline."""
        variants = [pick.variant for pick in self.picks.values()]
        from_others = [variant for variant in variants if variant.experiment != self.experiment]
        runs = Run.objects.measuring()
        runs = runs.filter(Q(experiment=self.experiment) | Q(variant__in=from_others))
        runs = runs.select_related("variant", "host").defer("steps", "state", "host__facts")
        runs = runs.order_by(self._baseline_first(), "variant_id", "host_id", "repetition")
        if with_measurements:
            wanted = Measurement.objects.all()
            if self.asked.test:
                wanted = wanted.filter(test__in=self.asked.test)
            runs = runs.prefetch_related(Prefetch("measurements", wanted))
        for run in runs.iterator(20):
            if self._keeps(run):
                if with_measurements:
                    self._narrow_measurements(run)
                yield run

    def _baseline_first(self) -> Case:
        """An order of runs: the baseline's, then the experiment's others, then those picked."""
        experiment = self.experiment
        if self.asked.baseline:
            is_baseline = When(pk__in=self._runs_of_chosen_baseline, then=0)
        else:
            is_baseline = When(experiment=experiment, variant__name=experiment.baseline, then=0)
        is_own = When(experiment=experiment, then=1)
        return Case(is_baseline, is_own, default=2)

    @cached_property
    def _runs_of_chosen_baseline(self) -> list[int]:
        """The ids of the baseline's runs. In a pivot, that is a whole column of variants."""
        answer = report(self.experiment, self.asked.question)
        names = {answer.baseline}
        if answer.pivot:
            names = {row.get(answer.baseline, "") for row in answer.pivot.rows.values()}
        return [run.id for run in answer.runs if run.variant in names]

    def _keeps(self, run: Run) -> bool:
        """Whether a run was picked, has a cell that is listed, and passes `where`."""
        name = self.name_of(run)
        if not name:
            return False
        if self._listed is not None and run.pk not in self._listed:
            return False
        requested = run.requested | conditions.of_workload(run.variant.workload)
        facts = RunFacts(run.pk, name, run.host.name, run.repetition, "", requested, run.observed)
        return bool(narrowed([facts], self.asked.where))

    def _narrow_measurements(self, run: Run) -> None:
        """Takes from the run's measurements, in memory only, the values that were not asked for."""
        wanted = {name.lower() for name in self.asked.metric}
        for measurement in run.measurements.all():
            cell = Cell(measurement.test, measurement.threads)
            is_listed = self._listed is None or cell in self._listed[run.pk]
            if not is_listed or not self._grouping.chooses(self.asked.tests, cell.test):
                measurement.metrics = {}
            elif wanted:
                measurement.metrics = _only(wanted, measurement.metrics)
                measurement.errors = _only(wanted, measurement.errors)


def _only(names: set[str], by_metric: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in by_metric.items() if name in names}


def _listed_cells(experiment: Experiment, question: Question) -> dict[int, set[Cell]]:
    """The cells that pass the question's filters, by the id of each run on either side."""
    answer = report(experiment, question)
    cells_of_variant = defaultdict(set)
    for variant, cell, _ in answer.listed:
        cells_of_variant[variant].add(cell)
        cells_of_variant[answer.comparison.against[variant]].add(cell)
    listed = [run for run in answer.runs if run.variant in cells_of_variant]
    return {run.id: cells_of_variant[run.variant] for run in listed}
