"""Detection on published histories, and on simulated ones. What is expected is model-labelled."""

import csv
import statistics
from collections import defaultdict

import pytest

from benchmarks import detectors
from benchmarks import shifts as simulation
from benchmarks.tracks import Change, Setting
from runs.analysis.shifts import detect
from tests.servers import ROOT

SERIES = ROOT / "tests/fixtures/series"


class History:
    def __init__(self, path, along, host=None):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        lines = defaultdict(list)
        for row in rows:
            if host in (None, row.get("host")):
                lines[row["test"]].append([float(row["value"])])
        self.points = list(dict.fromkeys(row[along] for row in rows))
        self.tests = list(lines)
        self.detection = detect(list(lines.values()))
        self.moves = {}
        for shift in self.detection.shifts:
            by_test = {self.tests[move.line]: move for move in shift.moves}
            self.moves[self.points[shift.after]] = by_test


@pytest.fixture(scope="module")
def mariadb():
    return History(ROOT / "runs/studies/mariadb-versions.csv", "version")


def test_mariadb_reads_by_key_fall_for_good_but_for_one_release(mariadb):
    outliers = set()
    for outlier in mariadb.detection.outliers:
        outliers.add((mariadb.tests[outlier.line], mariadb.points[outlier.point]))
    for name in (
        "points-covered-pk",
        "points-notcovered-pk",
        "random-points",
        "range-notcovered-si",
    ):
        test = f"{name}_range=100"
        loss = mariadb.moves["10.5.6"][test]
        assert loss.ratio < 0.6
        assert not loss.recovered
        assert (test, "10.8.8") in outliers
        assert test not in mariadb.moves["10.8.8"]


def test_mariadb_long_ranges_gain(mariadb):
    gain = mariadb.moves["10.3.9"]["read-only_range=10000"]
    assert gain.ratio == pytest.approx(1.27, abs=0.02)


def test_mariadb_writes_reach_their_lowest_and_then_rise_far(mariadb):
    for name in ("delete", "insert", "update-nonindex", "update-one", "update-zipf"):
        test = f"{name}_range=100"
        loss = mariadb.moves["10.11.4"][test]
        levels = mariadb.detection.lines[loss.line].levels
        assert loss.after.value == min(level.value for level in levels)
        assert mariadb.points[loss.recovered_at] == "10.11.14"
        assert mariadb.moves["10.11.14"][test].after.value > 1.2 * levels[0].value


def test_mariadb_keeps_a_clear_loss_apart_from_the_next_release(mariadb):
    assert mariadb.moves["10.5.29"]["update-inlist_range=100"].ratio < 0.75


def test_mariadb_has_little_else(mariadb):
    # Most reads lose 5% to 10% at 10.4.8, those by key fall again at 10.5.29, one recovers at
    # 10.6.5, and writes lose a fifth at 10.8.8.
    others = {"10.4.8", "10.5.29", "10.6.5", "10.8.8"}
    assert set(mariadb.moves) - others == {"10.3.9", "10.5.6", "10.11.4", "10.11.14"}


def test_mysql_loses_at_5_7_and_at_8_0_and_then_holds():
    mysql = History(SERIES / "mysql-versions.csv", "version", host="8 cores")
    assert list(mysql.moves) == ["5.7.44", "8.0.43"]
    for version, ratio in (("5.7.44", 0.88), ("8.0.43", 0.8)):
        ratios = [move.ratio for move in mysql.moves[version].values()]
        assert len(ratios) >= 25
        assert statistics.median(ratios) == pytest.approx(ratio, abs=0.02)


def test_tigerbeetle_has_one_bad_run_four_shifts_and_a_climb():
    detection = History(SERIES / "tigerbeetle.csv", "revision").detection
    ratios = {shift.after: shift.moves[0].ratio for shift in detection.shifts}
    # The plain means of points 61 to 70 and 71 to 94 differ by 16.0%.
    assert ratios == pytest.approx({15: 0.88, 61: 1.03, 71: 1.16, 95: 0.96}, abs=0.01)
    assert [outlier.point for outlier in detection.outliers] == [10]
    (climb,) = detection.drifts
    assert climb.points.start > 95
    assert climb.slides[0].verdict == "better"


# The manual's figures come from `python -m benchmarks.shifts`. These are its small versions.


def test_unchanged_tracks_seldom_shift():
    assert simulation.false_alarms(detectors.benchsite, 40, seed=2) <= 0.05


def test_lingering_noise_is_not_taken_for_shifts():
    lingering = Setting(tests=10, memory=0.5)
    assert simulation.false_alarms(detectors.benchsite, 10, 2, lingering) <= 0.1
    assert simulation.planted(detectors.benchsite, 4, 2, lingering).found >= 0.9


def test_planted_shifts_are_found_once_and_in_place():
    rates = simulation.planted(detectors.benchsite, 15, seed=2)
    assert rates.found >= 0.97
    assert rates.on_the_point >= 0.9
    assert rates.alone >= 0.95


def test_a_drop_is_announced_within_three_nights():
    waits = simulation.nights_to_announce(detectors.benchsite, 10, seed=2)
    assert sum(wait <= 3 for wait in waits) >= 9


@pytest.mark.slow
def test_a_replay_of_unchanged_nights_announces_nothing():
    assert simulation.false_shifts_a_year(detectors.benchsite, 2, seed=2, nights=60) == 0


@pytest.mark.slow
def test_simulated_drifts_are_called_drifts():
    assert simulation.drifts_named(20, seed=2) >= 0.85
    assert simulation.drifts_taken_for_shifts(detectors.benchsite, 20, seed=2) <= 0.15


def test_the_other_detectors_steps_are_merged_where_most_of_them_lie():
    steps = [(48, 0, 0.2), (50, 1, 0.1), (50, 2, 0.1), (90, 0, 0.1)]
    assert detectors.merged(steps) == [Change(50, [0, 1, 2]), Change(90, [0])]
