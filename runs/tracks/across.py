"""The track of one or more tests across every experiment that measured them."""

from dataclasses import dataclass, field

from runs.analysis.doubt import Doubt
from runs.analysis.points import Points
from runs.analysis.strands import Strand
from runs.analysis.wording import count
from runs.models import Metric
from runs.reporting import history_lines, history_readings, measured
from runs.reporting.grouping import Grouping
from runs.reporting.history import History, HistoryQuestion, Point, history_and_lines
from runs.reporting.history_readings import Reading
from runs.reporting.selecting import Refused
from runs.results import Cell
from runs.snapshot import snapshot
from runs.tracks.following import add_what_else_changed, find_shifts
from runs.tracks.question import TrackQuestion
from runs.tracks.track import Line, Track

MOST_TESTS = 50

Followed = tuple[History, list[history_lines.Line]]


@dataclass(eq=False)
class HistoryLine(Line):
    """A line whose means and intervals are those of its test's history."""

    points: dict[int, Point] = field(default_factory=dict)

    def mean_at(self, point: int) -> float | None:
        if point not in self.points:
            return None
        return self.points[point].mean

    def interval_at(self, point: int) -> tuple[float | None, float | None]:
        return self.points[point].low, self.points[point].high

    def path_at(self, point: int) -> str:
        return f"experiments/{self.points[point].experiment}/"


def track_across(asked: HistoryQuestion) -> tuple[Track, list[History]]:
    """The track, and each test's history. `test` may also be a pattern, or a group of tests."""
    with snapshot():
        followed, warnings = _follow_each_test(asked)
        histories = []
        readings = []
        credits = []
        for history, lines in followed:
            histories.append(history)
            readings += _readings(lines)
            warnings += history.warnings
            credits += history.credits
        points = history_readings.points_of(readings, asked.along)
        track = Track(
            title=f"{asked.test}, across experiments",
            question=TrackQuestion(along=asked.along, metric=asked.metric),
            metric=Metric.objects.get(name=histories[0].metric),
            metrics=histories[0].metrics,
            points=points,
            lines=_lines(followed, points),
            credits=list(dict.fromkeys(credits)),
            warnings=[Doubt("history", text) for text in dict.fromkeys(warnings)],
            alongs=history_readings.other_keys(readings, asked.along),
        )
        track.chosen = list(range(len(track.lines)))
        find_shifts(track)
        add_what_else_changed(track)
    return track, histories


def _follow_each_test(asked: HistoryQuestion) -> tuple[list[Followed], list[str]]:
    """The histories, all in the metric of the first, and a warning if tests were left out."""
    followed: list[Followed] = []
    refusal = Refused("test", f"no test matches {asked.test!r}")
    tests = _tests(asked)
    for test in tests:
        if len(followed) == MOST_TESTS:
            return followed, [f"Only {count(MOST_TESTS, 'test')} are shown, up to {test}."]
        metric = followed[0][0].metric if followed else asked.metric
        try:
            followed.append(
                history_and_lines(asked.model_copy(update={"test": test, "metric": metric}))
            )
        except Refused as error:  # this test lacks the host, threads, metric or condition
            refusal = error
    if not followed:
        raise refusal
    return followed, []


def _tests(asked: HistoryQuestion) -> list[str]:
    known = measured.tests(asked.along)
    if asked.test in known:
        return [asked.test]
    grouping = Grouping()
    return [test for test in known if grouping.chooses([asked.test], test)] or [asked.test]


def _readings(lines: list[history_lines.Line]) -> list[Reading]:
    readings = []
    for line in lines:
        for of_a_point in line.by_point.values():
            readings += of_a_point
    return readings


def _lines(followed: list[Followed], points: Points) -> list[Line]:
    """The tests' lines. Those of one owner under the same conditions share a strand."""
    identities = []
    for _, lines in followed:
        identities += [line.identity for line in lines]
    strands = {}
    for identity, name in history_lines.names_of(list(dict.fromkeys(identities))).items():
        strands[identity] = Strand(identity.owner, dict(sorted(identity.others)), name)
    index_of_run = points.index_of_each_run()

    drawn: list[Line] = []
    for history, lines in followed:
        cell = Cell(history.test, history.threads)
        point_at = {(point.line, point.kernel): point for point in history.points}
        for line in lines:
            own = HistoryLine(cell, strands[line.identity], [()] * len(points.names))
            for name, readings in line.by_point.items():
                index = index_of_run[readings[0].run.id]
                own.points[index] = point_at[line.name, name]
                own.values[index] = tuple(own.points[index].values)
                own.strand.runs[index] = history_readings.in_order_of_arrival(readings)
            drawn.append(own)
    return drawn
