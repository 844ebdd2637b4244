"""Imports files: all of them, or none. A preview is an import that is rolled back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db import transaction

from runs.analysis.wording import count, some
from runs.errors import BadInput
from runs.importing import attaching, completing, labels, reading
from runs.importing.naming import Naming
from runs.importing.recognising import Recogniser
from runs.importing.storing import define_metrics, store
from runs.importing.unpacking import File, Unpacker
from runs.importing.wide_table import ASSUMED
from runs.models import Experiment, Import, Measurement, audit
from runs.results import MetricKind, Parsed, Result

LISTED = 20  # results in the warning about those that are stored already


@dataclass
class Reading:
    """One file, as understood."""

    name: str
    parsed: Parsed = field(default_factory=lambda: Parsed("", []))
    given: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    digest: str = ""  # unused, but callers of 0.1.0 may pass it
    already_stored: list[tuple[str, Result]] = field(default_factory=list)  # with their variants

    def as_json(self) -> dict[str, Any]:
        results = self.parsed.results
        return {
            "name": self.name,
            "format": self.parsed.format,
            "measurements": len(results),
            "samples": len(self.parsed.samples),
            "variants": _distinct((r.source.variant for r in results), self.given.get("variant")),
            "tests": _distinct((r.test for r in results), self.given.get("test")),
            "threads": _distinct((r.threads for r in results), self.given.get("threads")),
            "first": results[0].metrics if results else {},
            "problem": self.problem,
            "warnings": list(dict.fromkeys(self.parsed.warnings)),
            "already_stored": [
                {"where": self.place_of(r), "variant": name, "test": r.test, "threads": r.threads}
                for name, r in self.already_stored
            ],
        }

    def place_of(self, result: Result) -> str:
        """Where in this file the result stands."""
        return result.where.removeprefix(self.name).strip()


def _distinct(values: Iterable[Any], given: Any) -> list[Any]:
    return list(filter(None, dict.fromkeys([*values, given])))


@dataclass
class Stored:
    imported: Import
    runs: int
    measurements: int
    variants: list[str]


@dataclass
class Report:
    files: list[Reading]
    stored: list[Stored] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        left_out = [f"Left out {file.name}: {file.problem}" for file in self.files if file.problem]
        return left_out + [
            f"{f.name}: {w}" for f in self.files for w in dict.fromkeys(f.parsed.warnings)
        ]


def import_files(
    paths: Sequence[str | Path], experiment: str = "", overrides: Mapping[str, str] | None = None
) -> Report:
    given = {**(overrides or {}), **({"experiment": experiment} if experiment else {})}
    return store_files(read_files(Unpacker().paths(paths), given))


def read_files(
    files: Iterable[File],
    overrides: Mapping[str, str],
    patterns: Sequence[str] = (),
    by_file: Mapping[str, Mapping[str, str]] | None = None,
) -> list[Reading]:
    """A file's own labels win over `overrides`, those over its name, and that over its text."""
    common, readings = labels.checked(overrides), []
    for file in files:
        readings.append(each := Reading(file.name))
        try:
            if isinstance(parsed := reading.read(file), BadInput):
                # Only what is plainly no result may be passed over: a table with a slip may not.
                if not file.optional or str(parsed).startswith("line "):
                    raise parsed
                each.problem = str(parsed)
                continue
            own = labels.checked((by_file or {}).get(file.name, {}))
            each.parsed = parsed
            each.given = labels.checked(labels.from_name(file.name, patterns)) | common | own
            _label(each)
        except BadInput as error:
            raise BadInput(f"{file.name}: {error}") from None
    if patterns:
        _warn_of_pooling(readings, 1 + max(pattern.count("/") for pattern in patterns))
    return readings


def _warn_of_pooling(files: list[Reading], depth: int) -> None:
    """A folder above those that a pattern covers may be all that tells two kernels apart."""
    first: dict[str, str] = {}
    for file in (file for file in files if file.parsed.results):
        above = "/".join(file.name.split("/")[:-depth])
        if (other := first.setdefault(str(file.given), above)) != above:
            warning = f"The pattern does not tell {above} from {other}, so they count as repeats."
            return file.parsed.warnings.append(warning)


def _label(file: Reading) -> None:
    parsed, given = file.parsed, file.given
    if "metric" in given and parsed.assumed_metric:
        for result in parsed.results:
            result.metrics = {given["metric"]: result.metrics[ASSUMED]}
        if "unit" in given:
            higher = given["direction"] == "higher" if "direction" in given else None
            parsed.metrics[given["metric"]] = MetricKind(given["unit"], higher)
    elif parsed.assumed_metric:
        parsed.warnings.append(reading.ASSUMED_METRIC)
    elif "metric" in given and parsed.results:
        parsed.warnings.append("It names its own metrics, so the one that was set is not used.")
    labels.apply(parsed.results, given)
    for result in parsed.results:
        result.where = f"{file.name} {result.where}"


def store_files(files: list[Reading], dry_run: bool = False) -> Report:
    readable = [file for file in files if not file.problem]
    if not readable:
        raise BadInput("; ".join(f"{f.name}: {f.problem}" for f in files[:3]) or "there is no file")
    by_title: dict[str, list[Reading]] = defaultdict(list)
    for file in readable:
        titles = [result.source.experiment for result in file.parsed.results]
        for title in dict.fromkeys(titles or [file.given.get("experiment", "")]):
            if not title:
                raise BadInput(f"{file.name} does not name its experiment: give --experiment NAME")
            by_title[title].append(file)
    with transaction.atomic():
        experiments = [Experiment.locked(title) for title in sorted(by_title)]
        stored = [_store(experiment, by_title[experiment.name]) for experiment in experiments]
        transaction.set_rollback(dry_run)
    return Report(files, [each for each in stored if each])


def _store(experiment: Experiment, files: list[Reading]) -> Stored | None:
    imported = experiment.imports.create(name=some([Path(file.name).name for file in files], 3))
    results = [result for file in files for result in _results_for(experiment, file)]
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
        listed = (f"{r.cell} of {variant} ({file.place_of(r)})" for variant, r in already_stored)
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
    """Removes what it stored, and whatever that leaves empty. Returns how many measurements."""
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
    names = {name for metrics in left.iterator() for name in metrics}
    experiment.metrics = [name for name in experiment.metrics if name in names]
    experiment.save()
    if not experiment.runs.exists():
        experiment.delete()
    return removed
