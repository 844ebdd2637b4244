"""Gives a measurement the vmstat or iostat log that was taken beside it."""

import zlib
from collections.abc import Container, Mapping
from typing import Any

from runs.analysis.costs import NO_DISCARDS, costs, means_of, rate_of
from runs.conditions import KEYS
from runs.errors import BadInput
from runs.importing.host_logs import Sample, as_series
from runs.importing.storing import define_metrics
from runs.models import Import, Measurement, Output
from runs.models.measurements import pack
from runs.results import Result

_FILTERS = {
    "variant": "run__variant__name",
    "repetition": "run__repetition",
    "test": "test",
    "threads": "threads",
}


def setting_of(given: Mapping[str, Any]) -> frozenset[tuple[str, Any]]:
    """The host and conditions among a file's labels, as filters of measurements."""
    filters = {f"run__requested__{key}": value for key, value in given.items() if key in KEYS}
    if "host" in given:
        filters["run__host__name"] = given["host"]
    return frozenset(filters.items())


def attach(
    imported: Import,
    samples: list[Sample],
    given: Mapping[str, Any],
    recognised: Container[int] = (),
) -> str:
    """Returns what to tell the user, if anything.

    `recognised` has the ids of stored measurements that this import has given the same host and
    conditions as the telemetry. They fit whatever they were stored with.
    """
    wanted = {field: given[key] for key, field in _FILTERS.items() if key in given}
    stored = Measurement.objects.filter(run__experiment=imported.experiment, **wanted)
    ids = stored.values_list("pk", flat=True)
    fitting = set(ids.filter(**dict(setting_of(given)))[:2])
    if recognised:
        fitting.update(pk for pk in ids if pk in recognised)
    measurement = _only(fitting)
    output = _output(measurement)
    telemetry, said = dict(output.telemetry), ""
    for source in dict.fromkeys(sample["source"] for sample in samples):
        own = [sample for sample in samples if sample["source"] == source]
        if source in telemetry or len(own) < 2:
            why = "is there already" if len(own) > 1 else "has only the average since boot"
            said = f"The {source} log of {measurement} {why}; nothing was added."
            continue
        spread = round(measurement.metrics.get("elapsed_s", 0) / (len(own) - 1))
        telemetry[source] = as_series(
            own, given.get("device", ""), given.get("interval") or spread or 1
        )
        imported.attached.append([measurement.pk, source])
    _recost(measurement, telemetry, output)
    imported.experiment.note_metrics(measurement.metrics)
    return said


def detach(imported: Import) -> None:
    for pk, source in imported.attached:
        if output := Output.objects.filter(pk=pk).first():
            telemetry = {name: each for name, each in output.telemetry.items() if name != source}
            _recost(output.measurement, telemetry, output)


def _only(ids: set[int]) -> Measurement:
    if len(ids) != 1:
        raise BadInput(
            f"this telemetry fits {'several measurements' if ids else 'no measurement'}: tell "
            "which it was taken beside, as by a pattern of the file names such as "
            "{variant}/run{repetition}/*.{test}.{threads}.txt"
        )
    return Measurement.objects.get(pk__in=ids)


def _output(measurement: Measurement) -> Output:
    empty = {
        "packed_raw": zlib.compress(b""),
        "packed_series": pack({}),
        "packed_telemetry": pack({}),
    }
    return Output.objects.get_or_create(measurement=measurement, defaults=empty)[0]


def _recost(measurement: Measurement, telemetry: dict[str, Any], output: Output) -> None:
    """Works the costs out anew. Those that the measurement came with stand."""
    # vmstat's bytes are of all disks, so iostat's win.
    means = means_of(telemetry.get("vmstat", {})) | means_of(telemetry.get("iostat", {}))
    if (cpus := measurement.run.observed.get("cpus_online", "")).isdecimal():
        means.setdefault("cpus", int(cpus[:6]))  # vmstat does not print it
    own = {k: v for k, v in measurement.metrics.items() if k not in telemetry.get("derived", ())}
    derived = {k: v for k, v in costs(means, rate_of(own)).items() if k not in own}
    define_metrics([Result("", None, derived)], {})
    measurement.metrics = own | derived
    if "write_kib_per_op" in derived and "discard_kib" not in means:
        measurement.remarks["discards"] = NO_DISCARDS
    elif "server" not in telemetry:
        measurement.remarks.pop("discards", None)
    measurement.save()
    output.packed_telemetry = pack(telemetry | {"derived": list(derived)})
    output.save()
