"""Gives a measurement the metrics that its file has gained since it was imported."""

from runs.importing.recognising import Known
from runs.models import Import, Measurement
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
        for name in names:
            measurement.metrics.pop(name, None)
            measurement.errors.pop(name, None)
        measurement.save(update_fields=["metrics", "errors"])


def _copy(names: list[str], result: Result, target: Result | Measurement) -> None:
    for name in names:
        target.metrics[name] = result.metrics[name]
        if name in result.errors:
            target.errors[name] = result.errors[name]
