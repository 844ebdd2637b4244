"""What detection returns. Lines and points are named by their indexes in its input."""

from collections.abc import Sequence
from dataclasses import dataclass

from runs.analysis.estimates import Verdict

Lines = Sequence[Sequence[Sequence[float]]]  # by line, then by point: the values of its runs


@dataclass(frozen=True)
class Level:
    """A stretch of a line without a step. It is flat, unless it is part of a drift."""

    points: range
    value: float  # at its first point
    last_value: float  # at its last point


@dataclass(frozen=True)
class LineFit:
    """What is drawn over a line's values. Two levels may differ by less than the threshold."""

    levels: list[Level]  # in order; empty if the line has no values
    noise: float | None  # a point's standard deviation, as a share of its value; None if unknown


@dataclass
class Move:
    """What one line did at a shift."""

    line: int
    before: Level
    after: Level
    ratio: float | None  # after over before; None for a rise from zero
    low: float | None  # the 95% interval of the ratio; None if either level is zero
    high: float | None
    verdict: Verdict  # "better" or "worse"
    recovered_at: int | None = None  # the first point at which the line was back, or beyond
    undoes: int | None = None  # the `after` of an earlier shift, if this move only takes it back
    ratio_now: float | None = None  # the line's newest level over `before`

    @property
    def recovered(self) -> bool:
        return self.recovered_at is not None


@dataclass
class Shift:
    """A lasting change of level between two points, with all the lines that moved there."""

    before: int  # the last point of the old level
    after: int  # the first point of the new one. Points between the two lack these lines.
    before_points: range  # where all the lines that moved were at their old level
    after_points: range  # where all of them were at their new level
    moves: list[Move]  # in the order of the lines; never empty

    @property
    def losses(self) -> list[Move]:
        return [move for move in self.moves if move.verdict == "worse"]

    @property
    def has_open_loss(self) -> bool:
        """Whether a line got worse here and has not recovered."""
        return any(not move.recovered for move in self.losses)

    @property
    def recovered_at(self) -> int | None:
        """The point by which every loss of this shift had recovered, if it has losses."""
        if self.has_open_loss:
            return None
        return max((move.recovered_at or 0 for move in self.losses), default=None)

    @property
    def is_recovery(self) -> bool:
        """Whether this shift only takes back earlier losses. Losing a gain is a loss."""
        return not self.losses and all(move.undoes is not None for move in self.moves)


@dataclass(frozen=True)
class Slide:
    """What one line did in a drift."""

    line: int
    points: range
    ratio: float  # the end of the slope over its start
    verdict: Verdict


@dataclass
class Drift:
    """A gradual change in one direction, with all the lines that took part."""

    points: range
    slides: list[Slide]


@dataclass(frozen=True)
class Departure:
    """One point of one line that lies far from the line's level."""

    line: int
    point: int
    ratio: float | None  # the point over the level; None if the level is zero
    verdict: Verdict


@dataclass
class Detection:
    """All that was found in a track. Each list but `lines` is in the order of the points."""

    shifts: list[Shift]
    drifts: list[Drift]
    outliers: list[Departure]  # points after which the line returned
    suspects: list[Departure]  # newest points, too few to tell an outlier from a shift
    lines: list[LineFit]  # one for each line of the input
