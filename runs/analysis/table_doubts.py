"""Warnings that come from the values: what is missing from a table, or uneven in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from runs.analysis.comparison import Comparison
from runs.analysis.doubt import Doubt
from runs.analysis.facts import RunFacts
from runs.analysis.wording import count, some


def no_baseline(comparison: Comparison, along: str) -> Iterator[Doubt]:
    paired = comparison.against.keys() | comparison.baselines
    alone = [variant for variant in comparison.variants if variant not in paired]
    if not alone or len(comparison.variants) == 1:
        return
    why = "no run of a baseline counts"
    if along:
        why = f"a ratio takes exactly one baseline that differs in {along} alone and has results"
    yield Doubt("no_baseline", f"No ratios for {some(alone)}: {why}.")


def missing_metric(
    comparison: Comparison, counted: Sequence[RunFacts], metric: str
) -> Iterator[Doubt]:
    lacking = [run.variant for run in counted if run.variant not in comparison.samples_of]
    if lacking and comparison.variants:
        yield Doubt("missing_metric", f"Not shown: {some(lacking)}, which measured no {metric}.")


def fell_to_zero(comparison: Comparison, metric: str) -> Iterator[Doubt]:
    """A summary leaves out the cells with a zero, and so would hide a test that stopped working."""
    if not comparison.higher_is_better:
        return
    for summary in comparison.summaries:
        if not summary.left_out:
            continue
        pairs = comparison.pairs_of[summary.variant]
        stopped = [cell for cell, pair in pairs.items() if pair.fell_to_zero]
        if stopped:
            message = f"For {summary.variant}, {metric} fell to zero in {some(stopped, 2)}."
            yield Doubt("fell_to_zero", message)


def uneven_hosts(comparison: Comparison) -> Iterator[Doubt]:
    """Variants that share hosts on the whole may still not share them in every cell."""
    if len({sample.host for sample in comparison.samples}) < 2:
        return
    for variant, pairs in comparison.pairs_of.items():
        apart = [cell for cell, pair in pairs.items() if not pair.shares_a_host]
        baseline = comparison.against[variant]
        if apart and _hosts_of(comparison, variant) & _hosts_of(comparison, baseline):
            yield Doubt(
                "different_hosts",
                f"{variant} and {baseline} measured {some(apart, 2)} on different hosts, so any "
                "difference between these hosts is in those ratios too.",
            )

    uneven = []
    for variant, levels in comparison.levels_of.items():
        pairs = comparison.pairs_of.get(variant, {})
        mixes_of_test = defaultdict(set)
        for cell, level in levels.items():
            shown = pairs[cell].level if cell in pairs else level
            mixes_of_test[cell.test].add(shown.mix)
        uneven += [test for test, mixes in mixes_of_test.items() if len(mixes) > 1]
    if uneven:
        yield Doubt(
            "uneven_hosts",
            f"The thread counts of {some(uneven)} did not all run alike on the same hosts, so "
            "the shape of a curve shows their differences too.",
        )


def _hosts_of(comparison: Comparison, variant: str) -> set[str]:
    return {sample.host for sample in comparison.samples_of[variant]}


def identical_runs(comparison: Comparison) -> Iterator[Doubt]:
    exact = [summary.variant for summary in comparison.summaries if summary.estimate.noise == 0]
    if exact:
        yield Doubt(
            "identical_runs",
            f"For {some(exact)} and the baseline, repetitions agree exactly. They may be copies "
            "of one run, so they give no verdict.",
        )


def cells_left_out(comparison: Comparison) -> Iterator[Doubt]:
    variants_by_share = defaultdict(list)
    for summary in comparison.summaries:
        if summary.left_out:
            total = summary.cells + summary.left_out
            variants_by_share[summary.left_out, total].append(summary.variant)
    for (left_out, total), variants in variants_by_share.items():
        yield Doubt(
            "missing_cells",
            f"The summary of {some(variants)} leaves out {left_out} of {count(total, 'cell')}: "
            "missing or zero in some run.",
        )
