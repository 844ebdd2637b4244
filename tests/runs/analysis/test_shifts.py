import math
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.analysis.shifts import detect
from tests.servers import ROOT


def line(*levels, noise=0.005, runs=1, seed=1):
    """A line from (value, number of points) pairs. A value of None leaves its points out."""
    rng = random.Random(seed)
    points = []
    for value, count in levels:
        for _ in range(count):
            if value is None:
                points.append([])
            else:
                points.append([value * math.exp(rng.gauss(0, noise)) for _ in range(runs)])
    return points


def exactly(*values):
    return [[value] for value in values]


def afters(*lines, **options):
    return [shift.after for shift in detect(lines, **options).shifts]


def test_a_loss_has_its_place_its_lines_and_its_size():
    lines = [line((100, 30), (92, 20), seed=seed) for seed in range(3)]
    lines += [line((100, 50), seed=seed) for seed in range(3, 10)]
    detection = detect(lines)
    (shift,) = detection.shifts
    assert (shift.before, shift.after) == (29, 30)
    assert (shift.before_points, shift.after_points) == (range(30), range(30, 50))
    assert [move.line for move in shift.moves] == [0, 1, 2]
    for move in shift.moves:
        assert 0.91 < move.low < move.ratio < move.high < 0.93
        assert move.verdict == "worse"
    assert shift.has_open_loss
    assert [round(level.value) for level in detection.lines[0].levels] == [100, 92]
    assert detection.lines[0].noise == pytest.approx(0.005, rel=0.4)
    assert not (detection.outliers or detection.suspects or detection.drifts)


def test_a_fall_in_latency_is_a_gain():
    (shift,) = detect([line((100, 10), (90, 10))], higher_is_better=False).shifts
    assert shift.moves[0].verdict == "better"
    assert not shift.has_open_loss


def test_a_change_within_the_threshold_is_no_shift():
    values = line((100, 30), (96, 30))
    assert afters(values, threshold=0.03) == [30]
    assert afters(values, threshold=0.05) == []


def test_noisy_lines_join_the_shift_of_a_quiet_one():
    noisy = [line((100, 100), (97, 100), noise=0.03, seed=seed) for seed in range(2, 12)]
    (shift,) = detect([line((100, 100), (97, 100), noise=0.003), *noisy]).shifts
    assert shift.after == 100
    assert len(shift.moves) >= 9


def test_lines_show_together_what_none_shows_alone():
    lines = [line((100, 40), (97, 10), noise=0.03, seed=seed) for seed in range(20)]
    silent_lines = [values for values in lines if not afters(values)]
    assert afters(*silent_lines) == [40]


def test_lines_that_place_one_cause_differently_give_one_shift():
    lines = [line((100, 40), (97, 10), noise=0.03, seed=seed) for seed in range(12)]
    assert len({after for values in lines for after in afters(values)}) > 1
    assert afters(*lines) == [pytest.approx(40, abs=1)]


def test_shifts_of_different_lines_on_neighbouring_points_stay_apart():
    assert afters(line((100, 20), (90, 20)), line((100, 21), (90, 19), seed=2)) == [20, 21]


def test_a_point_that_returns_is_an_outlier():
    detection = detect([line((100, 10), (50, 1), (100, 10))])
    (outlier,) = detection.outliers
    assert (outlier.point, round(outlier.ratio, 1), outlier.verdict) == (10, 0.5, "worse")
    assert not detection.shifts


@pytest.mark.parametrize("between", [90, 60, 120])
def test_a_point_between_two_levels_is_two_shifts(between):
    assert afters(line((100, 15), (between, 1), (80, 15))) == [15, 16]


def test_a_bad_night_beside_a_shift_is_not_a_second_shift():
    steady = [line((100, 14), (75, 1), (100, 15), seed=seed) for seed in range(2, 8)]
    assert len(afters(line((100, 14), (75, 1), (90, 15)), *steady)) == 1


def test_one_new_point_is_suspect_and_two_that_agree_are_a_shift():
    first_night = detect([line((100, 20), (90, 1))])
    assert [suspect.point for suspect in first_night.suspects] == [20]
    assert not (first_night.shifts or first_night.outliers)
    second_night = detect([line((100, 20), (90, 2))])
    assert [shift.after for shift in second_night.shifts] == [20]
    assert not second_night.suspects


def test_two_new_points_that_disagree_are_only_suspect():
    detection = detect([line((100, 20), (90, 1), (70, 1))])
    assert [suspect.point for suspect in detection.suspects] == [20, 21]
    assert not detection.shifts


def test_a_recovery_names_the_loss_that_it_takes_back():
    loss, recovery = detect([line((100, 20), (90, 10), (100, 20))]).shifts
    assert (loss.recovered_at, loss.has_open_loss, loss.is_recovery) == (30, False, False)
    assert recovery.is_recovery
    assert recovery.moves[0].undoes == 20


@pytest.mark.parametrize("last, recovered_at", [(90, None), (120, 30)])
def test_a_partial_or_a_larger_gain_is_not_just_a_recovery(last, recovered_at):
    loss, gain = detect([line((100, 20), (80, 10), (last, 20))]).shifts
    assert loss.recovered_at == recovered_at
    assert not gain.is_recovery


def test_losing_a_gain_is_an_open_loss():
    _, loss = detect([line((100, 20), (110, 10), (100, 20))]).shifts
    assert loss.has_open_loss
    assert not loss.is_recovery


def test_a_loss_is_open_until_all_its_lines_recover():
    loss, _ = detect([line((100, 20), (90, 10), (100, 20)), line((100, 20), (90, 30))]).shifts
    assert [move.recovered_at for move in loss.moves] == [30, None]
    assert loss.has_open_loss


def test_a_drop_to_zero_is_a_shift_and_so_is_the_way_back():
    detection = detect([line((100, 10), (0, 30), (100, 10))])
    fall, rise = (shift.moves[0] for shift in detection.shifts)
    assert (fall.ratio, fall.low, fall.verdict, fall.recovered_at) == (0, None, "worse", 40)
    assert (rise.ratio, rise.verdict) == (None, "better")
    assert detection.lines[0].levels[1].value == 0


def test_small_counts_and_coarse_values_do_not_shift():
    rng = random.Random(1)
    errors = exactly(*rng.choices([0, 1, 2], [8, 2, 1], k=200))
    rounded = exactly(*rng.choices([0.2, 0.21], [5, 1], k=200))
    assert afters(errors, rounded, exactly(*[0] * 200), exactly(*[7] * 200)) == []


def test_a_line_with_a_gap_joins_the_shift_in_it():
    with_gap = line((100, 17), (None, 6), (50, 17), seed=2)
    detection = detect([line((100, 20), (90, 20)), with_gap, line((None, 40))])
    (shift,) = detection.shifts
    assert (shift.before, shift.after, len(shift.moves)) == (19, 20, 2)
    assert detection.lines[2].levels == []
    (alone,) = detect([with_gap]).shifts
    assert (alone.before, alone.after) == (16, 23)


def test_repetitions_tell_steps_from_noise_in_a_short_track():
    levels = [(100, 1), (90, 1), (80, 1), (70, 2)]
    assert afters(line(*levels, runs=4)) == [1, 2, 3]
    assert afters(line(*levels, runs=4, noise=0.2)) == []


def test_tight_repetitions_do_not_hide_the_noise_between_nights():
    nights = line((100, 100), noise=0.03)
    assert afters([[value, value * 1.001, value * 0.999] for (value,) in nights]) == []


def test_three_points():
    assert afters(exactly(100, 80, 80.3)) == [1]
    assert afters(exactly(100, 97, 97.1)) == []
    assert [suspect.point for suspect in detect([exactly(100, 100.4, 80)]).suspects] == [2]
    assert afters(exactly(100, 80, 100.4)) == []


def test_a_track_that_grows_noisier_does_not_shift():
    assert afters(line((100, 200), noise=0.005) + line((100, 100), noise=0.04, seed=2)) == []


@pytest.mark.parametrize("points", [20, 200])
def test_a_slow_decline_is_a_drift(points):
    slope = [(100 - 15 * point / points, 1) for point in range(points)]
    detection = detect([line(*slope, seed=seed) for seed in range(4)])
    (drift,) = detection.drifts
    assert not detection.shifts
    assert len(drift.points) > 0.8 * points
    for slide in drift.slides:
        assert (slide.verdict, slide.ratio) == ("worse", pytest.approx(0.86, abs=0.025))


def test_a_step_within_a_drift_is_still_a_shift():
    slope = [(100 - point / 20 - 8 * (point >= 100), 1) for point in range(200)]
    detection = detect([line(*slope)])
    (shift,) = detection.shifts
    assert (shift.after, shift.moves[0].ratio) == (100, pytest.approx(0.916, abs=0.01))
    assert detection.drifts


def test_a_staircase_of_clear_steps_is_not_a_drift():
    detection = detect([line((100, 10), (95, 10), (90, 10), (85, 10))])
    assert [shift.after for shift in detection.shifts] == [10, 20, 30]
    assert not detection.drifts


@pytest.mark.parametrize(
    "lines, cause",
    [
        ([exactly(1, 2), exactly(1)], "same number of points"),
        ([exactly(1, -2)], "not negative"),
        ([exactly(1, math.nan)], "finite"),
    ],
)
def test_bad_input_names_its_cause(lines, cause):
    with pytest.raises(ValueError, match=cause):
        detect(lines)


VALUES = st.sampled_from([0, 5e-324, 1, 80, 99, 100, 101, 120, 1e308])
STRETCHES = st.lists(st.tuples(st.lists(VALUES, max_size=3), st.integers(1, 6)), max_size=12)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(STRETCHES, max_size=4))
@pytest.mark.filterwarnings("error")
def test_any_track_gives_a_consistent_answer(stretches_by_line):
    lines = []
    for stretches in stretches_by_line:
        points = [runs for runs, count in stretches for _ in range(count)]
        lines.append((points + [[]] * 30)[:30])
    detection = detect(lines)
    places = [shift.after for shift in detection.shifts]
    assert places == sorted(set(places))
    for shift in detection.shifts:
        assert shift.before_points[-1] == shift.before < shift.after == shift.after_points[0]
        assert len({move.line for move in shift.moves}) == len(shift.moves)
        for move in shift.moves:
            assert (move.verdict == "better") == (move.ratio is None or move.ratio > 1)
            assert move.undoes in (None, *places)
    for values, fit in zip(lines, detection.lines, strict=True):
        covered = [point for level in fit.levels for point in level.points if values[point]]
        assert covered == [point for point, runs in enumerate(values) if runs]


def test_importing_the_package_does_not_import_numpy():
    program = "import sys, runs.analysis.shifts; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
