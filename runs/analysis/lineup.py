"""The order in which variants stand, where their names or conditions give one."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from runs.analysis import pairing
from runs.analysis.facts import RunFacts
from runs.ordering import in_natural_order


def natural_lineup(runs: Sequence[RunFacts]) -> list[str] | None:
    """The variants, sorted by a condition that has one ordered value for each, or by name."""
    names = list(dict.fromkeys(run.variant for run in runs))
    for key, values in pairing.axes(runs).items():
        if key == "host" or len(values) != len(names):
            continue
        order = in_natural_order(key, values)
        if not order:
            continue
        lineup = _variants_in_order(runs, key, order)
        each_stands_once = sorted(lineup) == sorted(names)
        if each_stands_once:
            return lineup
    return in_natural_order("variant", names)


def _variants_in_order(runs: Sequence[RunFacts], key: str, order: list[str]) -> list[str]:
    """The variants that have each of a key's values in turn. One with two values stands twice."""
    value_of_run = pairing.values_of(runs, key)
    variants_of_value = defaultdict(set)
    for run in runs:
        variants_of_value[value_of_run[run.id]].add(run.variant)
    variants: list[str] = []
    for value in order:
        variants += variants_of_value[value]
    return variants


def each_against_the_previous(lineup: Sequence[str]) -> dict[str, str]:
    """Each variant's baseline, when that is the one before it."""
    return {variant: previous for previous, variant in pairwise(lineup)}
