"""Reasons to doubt a track, in plain words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from runs.analysis import run_doubts
from runs.analysis.doubt import Doubt
from runs.analysis.facts import RunFacts
from runs.analysis.points import FEWEST, moment_of
from runs.analysis.wording import count, some
from runs.results import Cell
from runs.tracks.track import Track

MOST_OF_A_KIND = 3  # a year of nights could have hundreds
NEWEST = 3  # points


def doubts(track: Track, runs: list[RunFacts], zero_times: list[Cell]) -> list[Doubt]:
    """All the warnings, the weightiest first. `runs` includes those that do not count."""
    counted = [_of_chosen_tests(run, track) for run in track.points.all_runs]
    return _few_of_each_kind(
        [
            *_without_a_point(track, runs),
            *_unreadable_dates(track),
            *_short_strands(track),
            *_handovers(track),
            *_stopped_lines(track),
            *_pooled_variants(track),
            *_zero_times(track, zero_times),
            *run_doubts.mismatches(counted),
            *run_doubts.unconfirmed(counted),
            *run_doubts.tool_versions(counted),
            *run_doubts.busy_hosts(counted),
            *run_doubts.remarks(counted),
            *run_doubts.runs_left_out(runs),
        ]
    )


def _of_chosen_tests(run: RunFacts, track: Track) -> RunFacts:
    """The run, with only the remarks on tests that the filter keeps."""
    if not run.remarks:
        return run
    patterns = track.question.tests
    kept = [remark for remark in run.remarks if track.grouping.chooses(patterns, remark[0].test)]
    return replace(run, remarks=kept)


def _few_of_each_kind(every: Iterable[Doubt]) -> list[Doubt]:
    """The last of each kind, which are the newest."""
    of_kind = defaultdict(list)
    for doubt in every:
        of_kind[doubt.kind].append(doubt)
    kept = []
    for kind, alike in of_kind.items():
        kept += alike[-MOST_OF_A_KIND:]
        unsaid = len(alike) - MOST_OF_A_KIND
        if unsaid > 0:
            kept[-1] = Doubt(kind, f"{kept[-1].message} (And {unsaid:,} more like it.)")
    return kept


def _without_a_point(track: Track, runs: list[RunFacts]) -> Iterator[Doubt]:
    lacking = sum(run.counts for run in runs) - sum(map(len, track.points.runs))
    if lacking:
        yield Doubt("no_point", f"Left out: {count(lacking, 'run')} with no {track.along}.")


def _unreadable_dates(track: Track) -> Iterator[Doubt]:
    if track.points.order == "name":
        return
    dates = {runs[0].value("revision_date") for runs in track.points.runs}
    unreadable = sorted(date for date in dates if date and not moment_of(date))
    if unreadable:
        yield Doubt(
            "unreadable_date",
            f"The points may be out of order: revision_date {some(unreadable, 2)} is no date.",
        )


def _short_strands(track: Track) -> Iterator[Doubt]:
    short = [strand.name or "these tests" for strand in track.strands if len(strand.runs) < FEWEST]
    if short:
        yield Doubt(
            "short_line",
            f"No shift can be seen for {some(short)}, with fewer than {FEWEST} points. Runs share "
            "a line only if their host, workload and other conditions are equal.",
        )


def _handovers(track: Track) -> Iterator[Doubt]:
    """Every line ends at one point, and others begin at a later one."""
    strands = [strand for strand in track.strands if len(strand.runs) >= FEWEST]
    strands.sort(key=lambda strand: min(strand.runs))
    reached = 0
    for strand, following in pairwise(strands):
        reached = max(reached, *strand.runs)
        start = min(following.runs)
        if reached < start:
            yield Doubt(
                "line_changes",
                f"A shift between {track.labels[reached]} and {track.labels[start]} cannot be "
                f"seen, since the runs change there from {strand.name} to {following.name}.",
            )


def _stopped_lines(track: Track) -> Iterator[Doubt]:
    """A test that no longer gives a result may be the worst loss of all."""
    stopped = []
    for index in track.chosen:
        line = track.lines[index]
        newest = list(line.strand.runs)[-NEWEST:]
        if not any(line.values[point] for point in newest):
            stopped.append(line)
    if stopped:
        lack = f"no {track.metric.name} for {some(stopped, 3)}"
        message = f"The newest {NEWEST} or more points have {lack}."
        yield Doubt("line_stopped", message)


def _pooled_variants(track: Track) -> Iterator[Doubt]:
    """Variants with equal conditions were presumably named apart for something unrecorded."""
    for strand in track.strands:
        for point, runs in strand.runs.items():
            variants = {run.variant for run in runs}
            if len(variants) > 1:
                yield Doubt(
                    "only_names_differ",
                    f"{track.labels[point]} is the mean of {some(sorted(variants))}, which only "
                    "their names tell apart. If they differ in more, give them a condition "
                    "that says so.",
                )
                return


def _zero_times(track: Track, cells: list[Cell]) -> Iterator[Doubt]:
    cells = [cell for cell in cells if track.grouping.chooses(track.question.tests, cell.test)]
    if cells:
        yield Doubt(
            "zero_time",
            f"Left out: {count(len(cells), 'measurement')} of {some(cells, 3)} with a "
            f"{track.metric.name} of 0, which a tool prints when nothing was done.",
        )
