"""Keeps a recorded loss in sight when later points show it to be the start of a drift."""

from collections.abc import Sequence

from runs.analysis.shifts import Drift, Level, Move, Shift, Slide
from runs.models import Triage
from runs.tracks import matching
from runs.tracks.track import Finding, Track


def keep_losses(track: Track, stored: Sequence[Triage]) -> None:
    """Adds a finding for each losing drift that has swallowed a stored shift.

    Otherwise a loss would leave the list, and pass the gate, because it kept getting worse.
    """
    attached = {finding.triage.pk for finding in track.findings}
    orphans = [triage for triage in stored if triage.pk not in attached]
    if not orphans:
        return
    kept = []
    for drift in track.drifts:
        if drift.slides[0].verdict != "worse":
            continue
        finding = _as_a_finding(track, drift)
        if any(matching.fits(track, triage, finding) for triage in orphans):
            kept.append(finding)
    if kept:
        track.findings += kept
        track.findings.sort(key=lambda finding: finding.shift.after)
        matching.attach(track, stored)


def _as_a_finding(track: Track, drift: Drift) -> Finding:
    """The drift as one shift, from its first point to its last."""
    first = drift.points.start
    last = drift.points[-1]
    moves = [_as_a_move(track, slide) for slide in drift.slides]
    shift = Shift(first, last, range(first, first + 1), range(last, last + 1), moves)
    triage = Triage(experiment=track.experiment, metric=track.metric.name)
    return Finding(shift, track.names[first], track.names[last], triage, drift=drift)


def _as_a_move(track: Track, slide: Slide) -> Move:
    line = track.lines[slide.line]
    first = slide.points.start
    last = slide.points[-1]
    old = line.level_at(first)
    new = old * slide.ratio
    before = Level(range(first, first + 1), old, old)
    after = Level(range(last, last + 1), new, new)
    move = Move(slide.line, before, after, slide.ratio, None, None, slide.verdict)
    tolerance = old * track.question.threshold / 100
    for point in range(last + 1, len(track.names)):
        loss = old - line.level_at(point)
        if not track.metric.higher_is_better:
            loss = -loss
        if loss <= tolerance:
            move.recovered_at = point
            break
    return move
