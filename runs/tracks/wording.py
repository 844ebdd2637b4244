"""A track's answer in words, the same on a page, at a terminal and in a notice."""

import statistics
from collections.abc import Sequence

from runs.analysis import wording
from runs.analysis.shifts import Departure, Drift, Move, Slide
from runs.analysis.wording import count, some
from runs.tracks.track import Finding, Track

ALIKE = 0.04  # ratios that lie within this of one another are given as one figure
ORDERS = {
    "name": "",
    "revision_date": "in order of revision_date",
    "start": "in order of their first runs' starts",
    "arrival": "in order of arrival",
}
Change = Move | Slide | Departure


def answers(track: Track) -> list[str]:
    """A sentence or two for each shift and drift, in the order of the points."""
    sentences = []
    for finding in track.findings:
        parts = [sentence(track, finding), rivals(finding), judgement(finding)]
        sentences.append(" ".join(filter(None, parts)))
    sentences += [drift_sentence(track, drift) for drift in track.drifts]
    if not sentences:
        sentences.append(no_shift(track))
    return sentences + suspicions(track)


def no_shift(track: Track) -> str:
    return (
        f"No shift of over {track.question.threshold:g}% in {track.metric.name} was found from "
        f"{track.names[0]} to {track.names[-1]}."
    )


def sentence(track: Track, finding: Finding) -> str:
    """Such as "3 tests fell 8% between next-0806 and next-0807, and have not recovered." """
    shift = finding.shift
    text = f"{moved(track, finding.main_moves)} between {finding.before} and {finding.after}"
    if shift.is_recovery:
        losses = [track.names[move.undoes or 0] for move in shift.moves]
        return f"{text}, which takes back the loss at {some(losses)}."
    if not shift.losses:
        return f"{text}."
    text += f", and {_fate(track, finding)}."
    if finding.gains:
        text += f" At the same point, {moved(track, finding.gains)}."
    return text


def _fate(track: Track, finding: Finding) -> str:
    losses = finding.shift.losses
    if finding.shift.recovered_at is not None:
        return f"recovered at {track.names[finding.shift.recovered_at]}"
    tests = _tests(track, losses)
    still_worse = _tests(track, [move for move in losses if not move.recovered])
    is_one = len(still_worse) == 1
    if len(still_worse) < len(tests):
        return f"{len(still_worse)} of them {'has' if is_one else 'have'} not recovered"
    if is_one or not track.metric.higher_is_better:
        return "has not recovered"
    return "have not recovered"


def recovery(track: Track, finding: Finding) -> str:
    """For a shift whose losses have all recovered."""
    losses = finding.shift.losses
    point = track.names[finding.shift.recovered_at or 0]
    return (
        f"{subject(track, losses)} recovered at {point} from a loss of {_sizes(losses)} "
        f"at {finding.after}."
    )


def drift_sentence(track: Track, drift: Drift) -> str:
    start = track.names[drift.points.start]
    end = track.names[drift.points[-1]]
    return f"{moved(track, drift.slides)} in a slow drift from {start} to {end}."


def suspicions(track: Track) -> list[str]:
    """What the newest points show, while they are too few to tell a shift from a bad run."""
    sentences = []
    for verdict in ("worse", "better"):
        suspects = [suspect for suspect in track.suspects if suspect.verdict == verdict]
        if suspects:
            point = track.names[min(suspect.point for suspect in suspects)]
            sentences.append(
                f"{moved(track, suspects)} at {point}. More points will tell whether that lasts."
            )
    return sentences


def rivals(finding: Finding) -> str:
    if not finding.rivals:
        return ""
    return f"Also changed there: {some(finding.rivals, 3)}."


def judgement(finding: Finding) -> str:
    """What people have made of a shift, if anything."""
    triage = finding.triage
    if triage.state == triage.State.NEW:
        return ""
    return f"It is marked as {triage.state}."


def moved(track: Track, changes: Sequence[Change]) -> str:
    """Such as "3 tests fell 8%". The changes all go one way."""
    who = subject(track, changes)
    if not track.metric.higher_is_better:
        who = f"{track.metric.name} of {who}"
    ratios = [change.ratio for change in changes]
    if not any(ratios):
        return f"{who} {'rose from' if None in ratios else 'fell to'} zero"
    rose = (changes[0].verdict == "better") == track.metric.higher_is_better
    return f"{who} {'rose' if rose else 'fell'} {_sizes(changes)}"


def subject(track: Track, changes: Sequence[Change]) -> str:
    """The tests that changed, and in which strands if not in all."""
    lines = [track.lines[change.line] for change in changes]
    cells = {line.cell for line in lines}
    tests = _tests(track, changes)
    who = count(len(tests), "test")
    if len(tests) == 1:
        who = lines[0].cell.test
        cells_of_the_test = {line.cell for line in track.lines if line.cell.test in tests}
        if len(cells) == 1 < len(cells_of_the_test):
            who = str(lines[0].cell)
    strands = list(dict.fromkeys(line.strand for line in lines))
    if len(strands) < len(track.strands):
        who += f" on {some([strand.name for strand in strands], 2)}"
    return who


def _tests(track: Track, changes: Sequence[Change]) -> set[str]:
    return {track.lines[change.line].cell.test for change in changes}


def typical_ratio(changes: Sequence[Change]) -> float | None:
    """The median. None if every change is a rise from zero."""
    ratios = [change.ratio for change in changes if change.ratio is not None]
    return statistics.median(ratios) if ratios else None


def _sizes(changes: Sequence[Change]) -> str:
    """One figure if the changes are alike, and otherwise the least and the greatest."""
    ratios = [change.ratio for change in changes if change.ratio is not None]
    if not ratios:
        return "more than zero"
    ratios.sort(key=lambda ratio: abs(ratio - 1))
    if abs(ratios[-1] - ratios[0]) <= ALIKE:
        return _size(statistics.median(ratios))
    return f"{_size(ratios[0])} to {_size(ratios[-1])}"


def _size(ratio: float) -> str:
    if ratio >= 3:
        return wording.factor(ratio)
    share = abs(ratio - 1)
    if share < 0.01 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def signed_size(ratio: float | None) -> str:
    """Such as "−8%"."""
    if ratio is None:
        return "from 0"
    if ratio >= 3:
        return _size(ratio)
    return ("+" if ratio > 1 else "−") + _size(ratio)


def extent(track: Track) -> str:
    """What was followed: "qps of 31 tests over 20 points of version"."""
    tests = {track.lines[index].cell.test for index in track.chosen}
    text = (
        f"{track.metric.name} of {count(len(tests), 'test')} over "
        f"{count(len(track.names), 'point')} of {track.along}"
    )
    return ", ".join(filter(None, [text, ORDERS[track.points.order]]))


def why_not_watched(track: Track) -> str:
    if track.points.is_history:
        return ""
    return (
        f"Along {track.along}, these runs look like a sweep and not a history, so their shifts "
        "send no notice and are not listed as open losses."
    )
