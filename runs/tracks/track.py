"""The answer to a question about a track. Pages, text, JSON and notices only render it."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from runs.analysis.doubt import Doubt
from runs.analysis.points import Points, label_of
from runs.analysis.shifts import Departure, Drift, LineFit, Move, Shift
from runs.analysis.strands import Rival, Strand
from runs.models import Experiment, Metric, Triage
from runs.reporting.grouping import Grouping
from runs.results import Cell
from runs.tracks.question import TrackQuestion

TO_OR_FROM_ZERO = 5.0  # what such a move weighs, where others weigh their ratio's logarithm


@dataclass(eq=False)
class Line:
    """One cell of one strand, with the values of its runs at every point."""

    cell: Cell
    strand: Strand
    values: list[tuple[float, ...]]
    fit: LineFit = field(default_factory=lambda: LineFit([], None))

    def __str__(self) -> str:
        if self.strand.name:
            return f"{self.cell} ({self.strand.name})"
        return str(self.cell)

    def mean_at(self, point: int) -> float | None:
        """The mean of a point's runs, as a comparison takes it: geometric unless one is zero."""
        values = self.values[point]
        if len(values) < 2:
            return values[0] if values else None
        if all(values):
            return statistics.geometric_mean(values)
        return statistics.mean(values)

    def count_in(self, points: range) -> int:
        """At how many of these points the line has a value."""
        return sum(map(bool, self.values[points.start : points.stop]))

    def interval_at(self, point: int) -> tuple[float | None, float | None]:
        """The interval to draw at a point. Only a `HistoryLine` has one: others draw each run."""
        return None, None

    def path_at(self, point: int) -> str:
        """Where a point leads, from the site's root: to its newest run."""
        return f"runs/{self.strand.runs[point][-1].id}/"

    def level_at(self, point: int) -> float:
        """The fitted level at a point. Where the line has none, the last that it had."""
        level = self.fit.levels[0]
        for later in self.fit.levels:
            if later.points.start <= point:
                level = later
        if point <= level.points.start or not level.value or not level.last_value:
            return level.value
        if point >= level.points[-1]:
            return level.last_value
        share = (point - level.points.start) / (len(level.points) - 1)
        return level.value ** (1 - share) * level.last_value**share


@dataclass(eq=False)
class Finding:
    """A shift, with what else changed there and what people have made of it."""

    shift: Shift
    before: str
    after: str
    triage: Triage  # not stored until it is announced, or somebody judges it
    rivals: list[Rival] = field(default_factory=list)
    commits: str = ""  # the address of the commits between its two points
    drift: Drift | None = None  # what it has turned out to be, since it was recorded

    @property
    def before_label(self) -> str:
        return label_of(self.before)

    @property
    def after_label(self) -> str:
        return label_of(self.after)

    @property
    def gains(self) -> list[Move]:
        return [move for move in self.shift.moves if move.verdict == "better"]

    @property
    def main_moves(self) -> list[Move]:
        """The moves that the shift is known by: its losses, if it has any."""
        return self.shift.losses or self.shift.moves

    @property
    def is_open(self) -> bool:
        """Whether it fails the gate: a loss that has not recovered, and is new or confirmed."""
        return self.shift.has_open_loss and self.triage.state in Triage.OPEN

    @property
    def worst_loss(self) -> float:
        """The size of its largest loss, or 0."""
        return max(map(size_of, self.shift.losses), default=0)

    @property
    def weight(self) -> float:
        """How much moved, and how far."""
        return weight_of(self.main_moves)


def weight_of(moves: Iterable[Move | Departure]) -> float:
    """The sum of the moves' sizes, by which shifts are ranked."""
    return sum(map(size_of, moves))


def size_of(move: Move | Departure) -> float:
    """How far a line moved, in a measure by which a halving and a doubling are equal."""
    if not move.ratio:
        return TO_OR_FROM_ZERO
    return abs(math.log(move.ratio))


@dataclass
class Track:
    """Lines over points, and all that is said of them. Results name lines by their indexes."""

    title: str
    question: TrackQuestion
    metric: Metric
    metrics: list[str]  # that could be asked for
    points: Points
    lines: list[Line]
    credits: list[str]
    warnings: list[Doubt]
    experiment: Experiment | None = None  # a history across experiments has none
    alongs: list[str] = field(default_factory=list)  # the keys that it could be read along
    chosen: list[int] = field(default_factory=list)  # the lines that the test filter keeps
    findings: list[Finding] = field(default_factory=list)
    drifts: list[Drift] = field(default_factory=list)
    outliers: list[Departure] = field(default_factory=list)
    suspects: list[Departure] = field(default_factory=list)

    @property
    def along(self) -> str:
        return self.points.along

    @property
    def names(self) -> list[str]:
        return self.points.names

    @cached_property
    def labels(self) -> list[str]:
        return list(map(label_of, self.names))

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping(self.question.group)

    @cached_property
    def strands(self) -> list[Strand]:
        return list(dict.fromkeys(self.lines[index].strand for index in self.chosen))

    @cached_property
    def oddities(self) -> dict[tuple[int, int], str]:
        """By line and point, a word for each value that lies far from its level."""
        words = {(lone.line, lone.point): "outlier" for lone in self.outliers}
        return words | {(lone.line, lone.point): "suspect" for lone in self.suspects}

    @property
    def tests(self) -> list[str]:
        """Every test, whatever the filter."""
        return list(dict.fromkeys(line.cell.test for line in self.lines))

    @property
    def open_losses(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_open]

    @property
    def other_drifts(self) -> list[Drift]:
        """Those that no finding tells of."""
        told = [finding.drift for finding in self.findings]
        return [drift for drift in self.drifts if drift not in told]

    def by_importance(self) -> list[Finding]:
        """The open losses first, and the largest first. Bare recoveries come last."""
        return sorted(self.findings, key=_importance)


def _importance(finding: Finding) -> tuple[bool, bool, float]:
    return not finding.is_open, finding.shift.is_recovery, -finding.weight
