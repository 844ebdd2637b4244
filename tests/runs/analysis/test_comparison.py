import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.error_rates import NOISES, simulate
from runs.analysis import wording
from runs.analysis.comparison import Comparison, Sample
from runs.analysis.estimates import ALPHA, SAFETY, Contrast, contrast, moderate, q_values
from runs.analysis.outliers import outliers
from runs.analysis.remarks import remarks
from runs.analysis.scalability import Declined, Fit, fit
from runs.results import Cell, Result

CELL = Cell("t", 1)


def runs(variant, *values, host="h"):
    return [Sample(i, variant, host, {CELL: value}) for i, value in enumerate(values)]


@pytest.mark.parametrize("noise", NOISES)
def test_false_alarms_and_coverage(noise):
    rates = simulate(NOISES[noise], 600)
    assert rates.any_cell <= 0.05 and rates.summary <= 0.05
    assert 0.93 < rates.cell_coverage < 0.98 and 0.93 < rates.summary_coverage < 0.98


def test_five_percent_drops_are_found():
    assert simulate(NOISES["1%, independent"], 100, drop=0.05).found >= 0.9


def test_one_cell_is_a_plain_t_interval_on_logarithms():
    a, b = [100, 103, 98, 101], [90, 94, 91]
    found = Comparison(runs("a", *a) + runs("b", *b), "a", True).ratios["b", CELL]
    theirs = stats.ttest_ind(*([math.log(x) for x in side] for side in (b, a)))
    assert [found.low, found.high] == pytest.approx(
        list(map(math.exp, theirs.confidence_interval()))
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_the_correction_is_benjamini_hochberg(ps):
    assert q_values(ps) == pytest.approx(list(stats.false_discovery_control(ps)))


@pytest.mark.parametrize(
    "values, higher, verdict",
    [
        ([110, 111, 109], True, "better"),
        ([110, 111, 109], False, "worse"),
        ([101, 101.1, 100.9], True, "same"),
        ([80, 100, 120], True, "inconclusive"),
        ([100, 101.5, 103], True, "inconclusive"),  # only the interval's lower end is within 2%
        ([50], True, "unreplicated"),
    ],
)
def test_verdicts(values, higher, verdict):
    found = Comparison(runs("a", 100, 100.1, 99.9) + runs("b", *values), "a", higher)
    assert found.ratios["b", CELL].verdict == found.summaries[0].estimate.verdict == verdict
    assert bool(found.ratios["b", CELL].more_runs) == (verdict == "inconclusive")


def test_unlike_hosts_do_not_blur_a_change():
    samples = runs("a", 100, 101, host="x") + runs("b", 95, 96, host="x")
    samples += runs("a", 120, 121, 120, host="y") + runs("b", 114, 115, host="y")
    found = Comparison(samples, "a", True).ratios["b", CELL]
    assert (found.verdict, found.ratio) == ("worse", pytest.approx(0.95, abs=0.003))


VALUES = st.dictionaries(
    st.sampled_from([CELL, Cell("t", 2), Cell("u", None)]),
    st.sampled_from([0, 1, 1e-300, 1e300]) | st.floats(0, 1e6),
)


@given(st.lists(st.builds(Sample, st.integers(), *map(st.sampled_from, ("abc", "xy")), VALUES)))
def test_any_table_gives_finite_numbers(samples):
    found = Comparison(samples, "a", True, group_of=str)
    for e in [*found.ratios.values(), *(s.estimate for s in found.summaries + found.groups)]:
        assert all(x is None or math.isfinite(x) for x in (e.ratio, e.low, e.high, e.q, e.noise))
        assert e.low is None or e.low <= e.ratio <= e.high
    assert all(math.isfinite(ratio) for _, ratio in outliers(samples))


@pytest.mark.parametrize(
    "rates, kinds",
    [
        ([100, 104, 97] * 6, []),
        (list(range(100, 136, 2)), ["drift"]),
        ([100] * 6 + [140] * 6 + [120] * 6, []),  # up and down again is no drift
        ([100] * 8 + [0] + [100] * 8, ["stall"]),
        ([1, 0, 2, 0, 1, 1], []),
    ],
)
def test_remarks_on_a_series(rates, kinds):
    assert list(remarks(Result("t", 1, {}, series={"qps": rates}))) == kinds


def test_a_fit_recovers_the_law_and_declines_what_is_not():
    truth = Fit(500, 0.05, 0.002)
    found = fit({n: truth.at(n) for n in (1, 2, 4, 8, 16, 32)})
    assert (found.contention, found.coherency) == pytest.approx((0.05, 0.002), rel=1e-3)
    highest = max((n / 100 for n in range(100, 6400)), key=truth.at)
    assert found.peak_threads == pytest.approx(highest, abs=0.05)
    assert fit({n: 10 * n for n in range(1, 7)}).peak is None
    for points, why in [
        ({1: 1, 2: 2, 8: 3}, "needs 5 thread counts"),
        ({n: n for n in range(8, 14)}, "one or two threads"),
        ({1: 9, 2: 1, 3: 9, 4: 1, 5: 9}, "does not describe"),
    ]:
        with pytest.raises(Declined, match=why):
            fit(points)


def test_a_contrast_over_hosts_is_least_squares():
    hosts = [([5.0, 5.2, 5.1], [4.0, 4.1]), ([7.0, 7.3], [6.8, 6.9, 7.1, 6.7])]
    rows = []
    values = []
    for host, (variant, baseline) in enumerate(hosts):
        rows += [[1, 1, host]] * len(variant) + [[0, 1, host]] * len(baseline)
        values += variant + baseline
    (difference, *_), [squares], *_ = numpy.linalg.lstsq(rows, values)
    df = len(values) - 3
    assert contrast(hosts)[:3] == pytest.approx((difference, squares / df, df))


def test_quiet_cells_do_not_vouch_for_one_that_is_far_noisier():
    quiet = [Contrast(0, 1, 4, 1.5)] * 20
    noisy = Contrast(0, 7, 4, 1.5)
    *others, last = moderate([*quiet, noisy])
    assert last == noisy and others[0].df > 4


def test_the_runs_that_are_asked_for_give_four_chances_in_five():
    samples = runs("a", 90, 100, 111) + runs("b", 95, 105, 116)
    estimate = Comparison(samples, "a", True).ratios["b", CELL]
    n = estimate.n + estimate.more_runs
    shift = math.log(estimate.ratio) / estimate.noise * math.sqrt(n / 2)
    df = 2 * n - 2
    power = stats.nct.sf(stats.t.isf(ALPHA / SAFETY / 2, df), df, shift)
    assert power == pytest.approx(0.8, abs=0.02)


def test_a_published_error_belongs_to_a_single_value():
    samples = runs("a", 100) + runs("b", 90, 91)
    for sample in samples:
        sample.errors[CELL] = 3
    levels = Comparison(samples, "a", True).levels
    assert (levels["a", CELL].error, levels["b", CELL].error) == (3, None)


def test_a_summary_counts_only_the_runs_on_shared_hosts():
    samples = runs("a", 100, 101) + runs("b", 90, 91) + runs("b", 500, 501, host="other")
    samples[-1].values = {Cell("u", 1): 1}
    [summary] = Comparison(samples, "a", True).summaries
    assert (summary.cells, summary.estimate.n, summary.estimate.verdict) == (1, 2, "worse")


def test_the_means_of_a_pair_give_its_ratio_when_hosts_ran_unequally_often():
    samples = runs("a", 100, 101, 99, 100) + runs("b", 80, 81, 79, 80)
    samples += runs("a", 200, host="other") + runs("b", 220, host="other")
    pair = Comparison(samples, "a", True).pairs["b", CELL]
    assert pair.level.mean / pair.baseline.mean == pytest.approx(pair.estimate.ratio)


def test_errors_that_fell_to_zero_are_better():
    samples = runs("a", 10, 11, 12) + runs("b", 0, 0, 0)
    assert Comparison(samples, "a", higher_is_better=False).ratios["b", CELL].verdict == "better"


def in_three_cells(*scales):
    """A run of `a` and of `b` at each scale. `b` loses 10% in x and 30% in y, and gains in z."""
    samples = []
    for variant, levels in (("a", (100, 100, 100)), ("b", (90, 70, 105))):
        for scale in scales:
            values = {}
            for test, level in zip("xyz", levels, strict=True):
                values[Cell(test, None)] = level * scale
            samples.append(Sample(len(samples), variant, "h", values))
    return Comparison(samples, "a", True)


@pytest.mark.parametrize(
    "scales, sentence",
    [
        ([1], "It is lower in 2 of 3 cells, and moved most in y: −30.0%."),
        ([1, 1.001, 0.999], "2 cells are worse, most of all y, −30.0%."),
    ],
)
def test_the_cell_that_a_sentence_names_is_the_worst(scales, sentence):
    comparison = in_three_cells(*scales)
    assert wording.detail(comparison.summaries[0], comparison) == sentence
