"""Imports files: all of them, or none. A preview is an import that is rolled back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db import transaction

from runs.analysis.wording import count, some
from runs.errors import BadInput, BadLine, NoExperiment
from runs.importing import attaching, completing, labels, reading
from runs.importing.naming import Naming
from runs.importing.recognising import Recogniser
from runs.importing.storing import define_metrics, store
from runs.importing.unpacking import File, Unpacker
from runs.importing.wide_table import ASSUMED
from runs.models import Experiment, Import, Measurement, Watch, audit
from runs.results import MetricKind, Parsed, Result

LISTED = 20  # results in the warning about those that are stored already


@dataclass
class Reading:
    """One file, as understood."""

    name: str
    parsed: Parsed = field(default_factory=lambda: Parsed("", []))
    given: dict[str, Any] = field(default_factory=dict)  # its labels
    problem: str = ""  # why it was passed over
    digest: str = ""  # unused, but callers of 0.1.0 may pass it
    already_stored: list[tuple[str, Result]] = field(default_factory=list)  # with their variants

    def as_json(self) -> dict[str, Any]:
        results = self.parsed.results
        already_stored = []
        for variant, result in self.already_stored:
            place = {"where": self.place_of(result), "variant": variant}
            already_stored.append(place | result.cell._asdict())
        return {
            "name": self.name,
            "format": self.parsed.format,
            "measurements": len(results),
            "samples": len(self.parsed.samples),
            "variants": self._distinct("variant", [result.source.variant for result in results]),
            "tests": self._distinct("test", [result.test for result in results]),
            "threads": self._distinct("threads", [result.threads for result in results]),
            "first": results[0].metrics if results else {},
            "problem": self.problem,
            "warnings": list(dict.fromkeys(self.parsed.warnings)),
            "already_stored": already_stored,
        }

    def _distinct(self, label: str, values: list[Any]) -> list[Any]:
        """These values and the file's own for that label, each once and without the empty."""
        return list(filter(None, dict.fromkeys([*values, self.given.get(label)])))

    def place_of(self, result: Result) -> str:
        """Where in this file the result stands."""
        return result.where.removeprefix(self.name).strip()


@dataclass
class Stored:
    """What an import added to one experiment."""

    imported: Import
    runs: int
    measurements: int
    variants: list[str]


@dataclass
class Report:
    """What an import read, and what it stored."""

    files: list[Reading]
    stored: list[Stored] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        for file in self.files:
            if file.problem:
                warnings.append(f"Left out {file.name}: {file.problem}")
        for file in self.files:
            for warning in dict.fromkeys(file.parsed.warnings):
                warnings.append(f"{file.name}: {warning}")
        return warnings


def import_files(
    paths: Sequence[str | Path], experiment: str = "", overrides: Mapping[str, str] | None = None
) -> Report:
    """Reads and stores the files at these paths. `overrides` are labels for all of them."""
    common = dict(overrides or {})
    if experiment:
        common["experiment"] = experiment
    return store_files(read_files(Unpacker().paths(paths), common))


def read_files(
    files: Iterable[File],
    overrides: Mapping[str, str],
    patterns: Sequence[str] = (),
    by_file: Mapping[str, Mapping[str, str]] | None = None,
) -> list[Reading]:
    """Parses and labels each file.

    A label in `by_file` wins over one in `overrides`, that over one which `patterns` take from
    the file's name, and that over the file's own text.
    """
    common = labels.checked(overrides)
    by_file = by_file or {}
    readings = []
    for file in files:
        try:
            readings.append(_read_file(file, patterns, common, by_file.get(file.name, {})))
        except BadInput as error:
            raise BadInput(f"{file.name}: {error}") from None
    if patterns:
        _warn_of_pooling(readings, 1 + max(pattern.count("/") for pattern in patterns))
    return readings


def _read_file(
    file: File, patterns: Sequence[str], common: dict[str, Any], own: Mapping[str, str]
) -> Reading:
    """Reads and labels a file. Its `own` labels win over `common`, and those over its path's."""
    parsed = reading.read(file)
    if isinstance(parsed, BadInput):
        # Only what is plainly no result may be passed over: a table with a slip may not.
        if not file.optional or isinstance(parsed, BadLine):
            raise parsed
        return Reading(file.name, problem=str(parsed))
    own_labels = labels.checked(own)
    from_name = labels.checked(labels.from_name(file.name, patterns))
    understood = Reading(file.name, parsed, from_name | common | own_labels)
    _name_the_metric(understood)
    labels.apply(parsed.results, understood.given)
    for result in parsed.results:
        result.where = f"{file.name} {result.where}"
    return understood


def _warn_of_pooling(files: list[Reading], depth: int) -> None:
    """A folder above those that a pattern covers may be all that tells two kernels apart."""
    folder_by_labels: dict[str, str] = {}
    for file in files:
        if not file.parsed.results:
            continue
        above = "/".join(file.name.split("/")[:-depth])
        other = folder_by_labels.setdefault(str(file.given), above)
        if other != above:
            warning = f"The pattern does not tell {above} from {other}, so they count as repeats."
            file.parsed.warnings.append(warning)
            return


def _name_the_metric(file: Reading) -> None:
    """Gives the labels' metric to values that have none, or warns that this was not done."""
    parsed = file.parsed
    if "metric" in file.given and parsed.assumed_metric:
        metric = file.given["metric"]
        for result in parsed.results:
            result.metrics = {metric: result.metrics[ASSUMED]}
        if "unit" in file.given:
            higher_is_better = None
            if "direction" in file.given:
                higher_is_better = file.given["direction"] == "higher"
            parsed.metrics[metric] = MetricKind(file.given["unit"], higher_is_better)
    elif parsed.assumed_metric:
        parsed.warnings.append(reading.ASSUMED_METRIC)
    elif "metric" in file.given and parsed.results:
        parsed.warnings.append("It names its own metrics, so the one that was set is not used.")


def store_files(files: list[Reading], dry_run: bool = False) -> Report:
    """Stores the results in the experiments that they name. A dry run is rolled back."""
    readable = [file for file in files if not file.problem]
    if not readable:
        problems = [f"{file.name}: {file.problem}" for file in files[:3]]
        raise BadInput("; ".join(problems) or "there is no file")
    by_title: dict[str, list[Reading]] = defaultdict(list)
    for file in readable:
        titles = [result.source.experiment for result in file.parsed.results]
        for title in dict.fromkeys(titles or [file.given.get("experiment", "")]):
            if not title:
                raise NoExperiment(file.name)
            by_title[title].append(file)
    report = Report(files)
    with transaction.atomic():
        experiments = [Experiment.locked(title) for title in sorted(by_title)]
        for experiment in experiments:
            stored = _store(experiment, by_title[experiment.name])
            if stored:
                report.stored.append(stored)
        transaction.set_rollback(dry_run)
    return report


def _store(experiment: Experiment, files: list[Reading]) -> Stored | None:
    """Stores what the files have for one experiment. None if it had all of that already."""
    imported = experiment.imports.create(name=some([Path(file.name).name for file in files], 3))
    results = []
    for file in files:
        results += _results_for(experiment, file)
    naming = Naming(experiment, results)
    recogniser = Recogniser(naming, results)
    fresh: list[Result] = []
    recognised: dict[frozenset, set[int]] = defaultdict(set)  # by the files' host and conditions
    for file in files:
        if file.parsed.results:
            define_metrics(file.parsed.results, file.parsed.metrics)
            ids = recognised[attaching.setting_of(file.given)]
            fresh += _new_results(imported, file, recogniser, ids)
    runs = store(experiment, fresh, imported, naming=naming)
    experiment.note_credits(result.source.credit for result in fresh)
    for file in files:
        if file.parsed.samples:
            _attach_telemetry(imported, file, recognised[attaching.setting_of(file.given)])
    if not (fresh or imported.attached or imported.completed):
        imported.delete()
        return None
    imported.save()
    audit(f"imported {imported} into {experiment.name!r}")
    variants = list(dict.fromkeys(run.variant.name for run in runs))
    return Stored(imported, len(runs), len(fresh), variants)


def _results_for(experiment: Experiment, file: Reading) -> list[Result]:
    return [result for result in file.parsed.results if result.source.experiment == experiment.name]


def _new_results(
    imported: Import, file: Reading, recogniser: Recogniser, recognised: set[int]
) -> list[Result]:
    """The file's results that the experiment lacks.

    The others are listed on the file, and the ids of their measurements join `recognised`.
    """
    results = _results_for(imported.experiment, file)
    fresh = []
    already_stored = []
    completed = 0
    for result, known in zip(results, recogniser.recognise(results), strict=True):
        if known and isinstance(known.home, int):
            recognised.add(known.home)
        if not known:
            fresh.append(result)
        elif completing.complete(imported, known, result):
            completed += 1
        else:
            already_stored.append((recogniser.naming.variant_of(result.source), result))

    name = imported.experiment.name
    if completed:
        gainers = count(completed, "measurement")
        file.parsed.warnings.append(f"It adds metrics to {gainers} already in {name!r}.")
    if already_stored:
        file.already_stored += already_stored
        if len(already_stored) == len(results):
            summary = f"It is already in {name!r}; nothing was added"
        else:
            summary = f"Left out {count(len(already_stored), 'measurement')} already in {name!r}"
        listed = []
        for variant, result in already_stored:
            listed.append(f"{result.cell} of {variant} ({file.place_of(result)})")
        file.parsed.warnings.append(f"{summary}: {some(listed, LISTED)}.")
    return fresh


def _attach_telemetry(imported: Import, file: Reading, recognised: set[int]) -> None:
    results = file.parsed.results
    own_cell = results[0].cell._asdict() if len(results) == 1 else {}
    try:
        remark = attaching.attach(imported, file.parsed.samples, file.given | own_cell, recognised)
    except BadInput as error:
        if not results:
            raise BadInput(f"{file.name}: {error}") from None
        remark = f"Its telemetry is left out: {error}"
    if remark:
        file.parsed.warnings.append(remark)


@transaction.atomic
def undo(imported: Import) -> int:
    """Removes what an import stored, and whatever that leaves empty.

    Returns the number of measurements that it removed.
    """
    experiment = Experiment.locked(imported.experiment.name)
    audit(f"deleted the import of {imported} from {experiment.name!r}")
    attaching.detach(imported)
    completing.take_back(imported)
    completing.hand_over(imported)
    measurements = Measurement.objects.filter(imported=imported)
    removed = measurements.count()
    measurements.delete()
    imported.delete()
    experiment.runs.filter(plan=None, measurements=None).delete()
    experiment.variants.filter(runs=None).delete()
    left = Measurement.objects.filter(run__experiment=experiment).values_list("metrics", flat=True)
    names: set[str] = set()
    for metrics in left.iterator():
        names.update(metrics)
    experiment.metrics = [name for name in experiment.metrics if name in names]
    experiment.save()
    Watch.note_a_change(experiment.pk)
    if not experiment.runs.exists():
        experiment.delete()
    return removed
