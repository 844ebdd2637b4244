"""A track's answer in words, the same on a page, at a terminal and in a notice."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from runs.analysis import wording
from runs.analysis.points import FEWEST, LONG
from runs.analysis.shifts import Departure, Drift, Move, Slide
from runs.analysis.wording import count, some
from runs.tracks.track import Finding, Track, weight_of

ALIKE = 0.04  # ratios that lie within this of one another are given as one figure
MOSTLY = 0.7
PARTLY_BACK = 0.7  # a loss of which less than this share is left
ORDERS = {
    "name": "",
    "revision_date": "in order of revision_date",
    "start": "in order of their first runs' starts",
    "arrival": "in order of arrival",
}
Change = Move | Slide | Departure


def answers(track: Track) -> list[str]:
    """A sentence or two for each shift and drift, in the order of the points."""
    sentences = [in_full(track, finding) for finding in track.findings]
    sentences += [drift_sentence(track, drift) for drift in track.other_drifts]
    if not sentences:
        sentences.append(no_shift(track))
    return sentences + worst_outlier(track) + suspicions(track)


def in_full(track: Track, finding: Finding) -> str:
    return " ".join(filter(None, [sentence(track, finding), rivals(finding), judgement(finding)]))


def most_telling(finding: Finding) -> list[Move]:
    """The moves to show where there is room for one figure. A lasting loss is never hidden."""
    losses = finding.shift.losses
    if finding.shift.has_open_loss:
        return [move for move in losses if not move.recovered]
    return max(losses, finding.gains, key=weight_of)


def status(finding: Finding) -> str:
    """A word or two on where a shift stands."""
    if finding.triage.state != finding.triage.State.NEW and finding.shift.recovered_at is None:
        return finding.triage.state
    if finding.shift.has_open_loss:
        return "still there" if _remainder(finding) is None else "partly back"
    if most_telling(finding)[0].verdict == "worse":
        return "recovered"
    return "recovery" if finding.shift.is_recovery else "gain"


def no_shift(track: Track) -> str:
    if len(track.names) < FEWEST:
        return f"It takes {FEWEST} or more points to find a shift."
    text = (
        f"No shift of over {track.question.threshold:g}% in {track.metric.name} was found from "
        f"{track.labels[0]} to {track.labels[-1]}."
    )
    if len(track.names) < LONG:
        text += f" In only {len(track.names)} points, even a large one can pass for noise."
    return text


def sentence(track: Track, finding: Finding) -> str:
    """Such as "3 tests fell 8% between next-0806 and next-0807, and have not recovered." """
    shift = finding.shift
    place = f"between {finding.before_label} and {finding.after_label}"
    if finding.drift:
        place = f"in a slow drift {place}"
    text = f"{moved(track, finding.main_moves)} {place}"
    if shift.is_recovery:
        return f"{text}, which takes back {_undone(track, finding)}."
    if not shift.losses:
        return f"{text}."
    text += f", and {_fate(track, finding)}"
    remainder = _remainder(finding)
    if remainder is not None:
        text += f" fully: {_size(remainder)} remains"
    text += "."
    if finding.gains:
        text += f" At the same point, {moved(track, finding.gains)}."
    return text


def _undone(track: Track, finding: Finding) -> str:
    """The losses that a recovery takes back, some of whose tests may still be worse."""
    points = [move.undoes or 0 for move in finding.shift.moves]
    text = f"the loss at {some([track.labels[point] for point in points])}"
    for earlier in track.findings:
        if earlier.shift.after in points and earlier.shift.has_open_loss:
            return f"part of {text}"
    return text


def _remainder(finding: Finding) -> float | None:
    """The median ratio that is left of an open loss, if much of it has come back."""
    losses = [move for move in finding.shift.losses if not move.recovered]
    ratios = [move.ratio_now for move in losses if move.ratio_now is not None]
    at_first = typical_ratio(losses)
    if not ratios or at_first is None:
        return None
    now = statistics.median(ratios)
    return now if abs(now - 1) < PARTLY_BACK * abs(at_first - 1) else None


def _fate(track: Track, finding: Finding) -> str:
    losses = finding.shift.losses
    if finding.shift.recovered_at is not None:
        return f"recovered at {track.labels[finding.shift.recovered_at]}"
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
    point = track.labels[finding.shift.recovered_at or 0]
    return (
        f"{subject(track, losses)} recovered at {point} from a loss of {_sizes(losses)} "
        f"at {finding.after_label}."
    )


def drift_sentence(track: Track, drift: Drift) -> str:
    start = track.labels[drift.points.start]
    end = track.labels[drift.points[-1]]
    return f"{moved(track, drift.slides)} in a slow drift from {start} to {end}."


def suspicions(track: Track) -> list[str]:
    """What the newest points show, while they are too few to tell a shift from a bad run."""
    sentences = []
    for verdict in ("worse", "better"):
        suspects = [suspect for suspect in track.suspects if suspect.verdict == verdict]
        if suspects:
            point = track.labels[min(suspect.point for suspect in suspects)]
            sentences.append(
                f"{moved(track, suspects)} at {point}. More points will tell whether that lasts."
            )
    return sentences


def worst_outlier(track: Track) -> list[str]:
    """A sentence on the one point at which most lay far off and then returned, if there is one."""
    at_point = defaultdict(list)
    for outlier in track.outliers:
        at_point[outlier.point, outlier.verdict].append(outlier)
    if not at_point:
        return []
    outliers = max(at_point.values(), key=weight_of)
    worst = outliers[0]
    text = f"{moved(track, outliers)} at {track.labels[worst.point]}"
    lines = {outlier.line for outlier in outliers}
    again = 0
    for (point, verdict), others in at_point.items():
        is_alike = verdict == worst.verdict and lines <= {other.line for other in others}
        if is_alike and point != worst.point:
            again += 1
    if again:
        return [f"{text}, and lay far off at {count(again, 'other point')} too."]
    return [f"{text} alone."]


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


def main_group(track: Track, changes: Sequence[Change]) -> str:
    """Such as "mostly writes", if most of several tests that changed are of one group."""
    tests = _tests(track, changes)
    [(group, members)] = Counter(map(track.grouping.group_of, tests)).most_common(1)
    if not group or len(tests) == 1 or members < MOSTLY * len(tests):
        return ""
    return group if members == len(tests) else f"mostly {group}"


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
    if are_alike(changes):
        return _size(statistics.median(ratios))
    return f"{_size(ratios[0])} to {_size(ratios[-1])}"


def are_alike(changes: Sequence[Change]) -> bool:
    """Whether one figure can stand for them all, without being called their median."""
    ratios = [change.ratio for change in changes if change.ratio is not None]
    return not ratios or max(ratios) - min(ratios) <= ALIKE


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
    if track.points.is_history or not track.experiment:
        return ""
    return (
        f"Along {track.along}, these runs look like a sweep and not a history, so their shifts "
        "send no notice and are not listed as open losses."
    )
