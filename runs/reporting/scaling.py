"""How each test of a comparison scales with its threads."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from runs.analysis import scalability
from runs.models import Metric
from runs.reporting.comparing import Report


@dataclass
class Curve:
    """One variant's values of one test, by thread count."""

    test: str
    variant: str
    points: dict[int, float]
    change: scalability.Change | None
    fit: scalability.Fit | None = None
    declined: str = ""  # why there is no fit
    hosts: str = ""  # those behind the values, if that needs saying

    @property
    def in_words(self) -> str:
        if not self.change:
            return ""
        return scalability.in_words(self.change)

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["points"]
        return fields | {"in_words": self.in_words}


def is_throughput(metric: Metric) -> bool:
    """Whether a metric could grow in proportion to the threads."""
    return metric.higher_is_better and not metric.unit.startswith("%")


def curves(report: Report) -> list[Curve]:
    """Every variant's curve of every test."""
    return list(chain.from_iterable(curves_by_table(report)))


def curves_by_table(report: Report) -> list[list[Curve]]:
    """The curves, in groups that may share a chart."""
    changes = {}
    if is_throughput(report.metric):
        changes = scalability.changes(report.counted, report.comparison)
    groups = []
    for table in report.tables:
        group = []
        for variant, levels in table.rows.items():
            points = {cell.threads: level.mean for cell, level in levels.items() if cell.threads}
            if points:
                change = changes.get((variant, table.test))
                curve = Curve(table.test, variant, points, change, hosts=table.hosts)
                _fit(curve, report.metric)
                group.append(curve)
        if group:
            groups.append(group)
    return groups


def _fit(curve: Curve, metric: Metric) -> None:
    """Gives the curve its fit, or the reason why it has none."""
    if not is_throughput(metric):
        curve.declined = f"The law is about throughput, not {metric}."
        return
    try:
        curve.fit = scalability.fit(curve.points)
    except scalability.Declined as why:
        curve.declined = str(why)


def scaling_json(report: Report) -> dict[str, Any]:
    return {"curves": [curve.as_json() for curve in curves(report)], **report.caveats_json()}
