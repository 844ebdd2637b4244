"""Which stored triage belongs to which shift, though a shift may move as points arrive."""

from collections.abc import Iterable
from copy import copy

from runs.models import Triage
from runs.tracks.track import Finding, Track

LEEWAY = 2  # points
OUTGROWN = 2  # times the loss that was accepted or dismissed


def marks_of(track: Track, finding: Finding) -> set[str]:
    """What a shift is recognised by: the cells that moved, and which way."""
    marks = set()
    for move in finding.main_moves:
        cell = track.lines[move.line].cell
        marks.add(f"{move.verdict} {cell.threads or 0} {cell.test}")
    return marks


def attach(track: Track, stored: Iterable[Triage]) -> None:
    """Gives each finding the nearest triage that has a cell of its own.

    A cell of a triage serves once, so a test that falls twice in a row has two shifts to judge.
    If a shift has come apart into two, the second gets a copy.
    """
    candidates = []
    unclaimed = {}
    marks = {finding: marks_of(track, finding) for finding in track.findings}
    for triage in stored:
        unclaimed[triage.pk] = set(triage.cells)
        span = _span(track, triage)
        for finding in track.findings if span else ():
            gap = _gap(span, finding)
            if gap > LEEWAY:
                continue
            if finding.drift:  # it takes the oldest of those that no shift has claimed
                candidates.append((LEEWAY + 1, triage.pk, triage, finding))
            else:
                candidates.append((gap, abs(span[-1] - finding.shift.after), triage, finding))

    used = set()
    for *_, triage, finding in sorted(candidates, key=lambda candidate: candidate[:2]):
        if finding not in marks or unclaimed[triage.pk].isdisjoint(marks[finding]):
            continue
        unclaimed[triage.pk] -= marks.pop(finding)
        finding.triage = copy(triage)
        if triage.pk in used:
            finding.triage.pk = None
        used.add(triage.pk)
        _reopen_if_outgrown(finding)


def fits(track: Track, triage: Triage, finding: Finding) -> bool:
    """Whether a triage lies at a finding's place, and has one of its cells."""
    span = _span(track, triage)
    if not span or _gap(span, finding) > LEEWAY:
        return False
    return not marks_of(track, finding).isdisjoint(triage.cells)


def _reopen_if_outgrown(finding: Finding) -> None:
    """Accepting a loss does not accept a far larger one that later runs bring to its place."""
    triage = finding.triage
    if triage.state in Triage.OPEN or not triage.judged_loss:
        return
    if finding.worst_loss > OUTGROWN * triage.judged_loss and finding.shift.has_open_loss:
        triage.state = Triage.State.NEW
        triage.announced = False


def _span(track: Track, triage: Triage) -> range:
    """The points that may now be the first after the stored shift. Empty if it has no place."""
    if triage.along != track.along:
        return _span_along_another_key(track, triage)
    before = track.index_of.get(triage.before)
    after = track.index_of.get(triage.after)
    ends = []
    if before is not None:
        ends.append(before + 1)
    if after is not None:
        ends.append(after)
    if not ends:
        return range(0)
    return range(min(ends), max(ends) + 1)


def _span_along_another_key(track: Track, triage: Triage) -> range:
    """One history may be read by night or by revision, and its shifts are the same."""
    if track.points.is_history:
        for point, runs in enumerate(track.points.runs):
            if any(run.id == triage.run_id for run in runs):
                return range(point, point + 1)
    return range(0)


def _gap(span: range, finding: Finding) -> int:
    return max(0, span[0] - finding.shift.after, finding.shift.before + 1 - span[-1])


def anchor(track: Track, finding: Finding) -> None:
    """Notes in a finding's triage where its shift is now."""
    triage = finding.triage
    triage.known_as = sorted({*triage.known_as, finding.after})
    triage.cells = sorted(marks_of(track, finding).union(triage.cells))
    if finding.drift:  # with so wide a place, it would claim the next shift within it
        return
    triage.along = track.along
    triage.before = finding.before
    triage.after = finding.after
    triage.run_id = track.points.runs[finding.shift.after][0].id
