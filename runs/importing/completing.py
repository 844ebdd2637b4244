"""Gives a measurement the metrics that its file has gained since it was imported."""

from collections import defaultdict
from collections.abc import Iterable

from runs.importing.recognising import Known
from runs.models import Import, Measurement, Output
from runs.results import Result


def complete(imported: Import, known: Known, result: Result) -> bool:
    """Adds the result's metrics that the known measurement lacks. Returns whether any did."""
    names = [name for name in result.metrics if name not in known.metrics]
    if not names:
        return False
    if isinstance(known.home, Result):
        _copy(names, result, known.home)
        return True
    measurement = Measurement.objects.get(pk=known.home)
    _copy(names, result, measurement)
    measurement.save(update_fields=["metrics", "errors"])
    imported.completed.append([measurement.pk, names])
    imported.experiment.note_metrics(names)
    return True


def take_back(imported: Import) -> None:
    """Removes the metrics that an import added to the measurements of others."""
    for pk, names in imported.completed:
        measurement = Measurement.objects.filter(pk=pk).first()
        if not measurement:
            continue
        _remove(names, measurement)
        measurement.save(update_fields=["metrics", "errors"])


def hand_over(imported: Import) -> None:
    """Before an import is undone, leaves later ones what they added to its measurements.

    They forget the rest, since a restored site may give those ids to new measurements.
    """
    own = set(Measurement.objects.filter(imported=imported).values_list("pk", flat=True))
    heirs: dict[int, Import] = {}
    kept: dict[int, list[str]] = defaultdict(list)
    for other in imported.experiment.imports.exclude(pk=imported.pk):
        for pk, names in other.completed:
            if pk in own:
                heirs.setdefault(pk, other)
                kept[pk] += names
        other.completed = [entry for entry in other.completed if heirs.get(entry[0]) != other]
        other.attached = [entry for entry in other.attached if entry[0] not in own]
        other.save(update_fields=["completed", "attached"])
    for pk, heir in heirs.items():
        measurement = Measurement.objects.get(pk=pk)
        _remove(measurement.metrics.keys() - kept[pk], measurement)
        measurement.imported = heir
        measurement.remarks = {}
        measurement.save()
        Output.objects.filter(measurement=measurement).delete()


def _remove(names: Iterable[str], measurement: Measurement) -> None:
    for name in names:
        measurement.metrics.pop(name, None)
        measurement.errors.pop(name, None)


def _copy(names: list[str], result: Result, target: Result | Measurement) -> None:
    for name in names:
        target.metrics[name] = result.metrics[name]
        if name in result.errors:
            target.errors[name] = result.errors[name]
