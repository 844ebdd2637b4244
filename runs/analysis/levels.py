"""What a variant measured in one cell, by itself and beside its baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from runs.analysis import estimates
from runs.analysis.estimates import ByHost, Estimate

Mix = tuple[tuple[str, float], ...]  # each host's share in a mean


@dataclass
class Level:
    """The values of one variant in one cell, and their mean."""

    by_host: ByHost = field(default_factory=dict)
    error: float | None = None  # as published
    weights: dict[str, float] | None = None  # of the hosts. Without them, all count alike
    beside_a_zero: bool = False  # then its mean is arithmetic, as that of its neighbour is

    @cached_property
    def values(self) -> list[float]:
        return estimates.pooled(self.by_host)

    @cached_property
    def logs(self) -> ByHost:
        return {host: list(map(math.log, values)) for host, values in self.by_host.items()}

    @cached_property
    def shares(self) -> dict[str, float]:
        """How much each host counts in the mean. The shares add up to one."""
        weights = self.weights or dict.fromkeys(self.by_host, 1.0)
        total = sum(weights.values())
        return {host: weight / total for host, weight in weights.items()}

    @cached_property
    def mix(self) -> Mix:
        """The shares, in a form that is equal for two levels whose hosts count the same."""
        return tuple(sorted((host, round(share, 9)) for host, share in self.shares.items()))

    @property
    def is_all_zero(self) -> bool:
        return max(self.values) == 0

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether the mean is arithmetic. Nothing but zeros is zero by either kind of mean."""
        return self.beside_a_zero or (min(self.values) == 0 and not self.is_all_zero)

    def is_taken_like(self, other: "Level") -> bool:
        """Whether two levels of the same runs weight the hosts alike, in one kind of mean."""
        return self.mix == other.mix and self.is_arithmetic == other.is_arithmetic

    @cached_property
    def mean(self) -> float:
        """The geometric mean, as the ratios are. With or beside a zero, the arithmetic one."""
        lowest = min(self.values)
        highest = max(self.values)
        if lowest == highest:
            return lowest
        if self.is_arithmetic:
            # As parts of the highest, so that no sum overflows.
            parts = {}
            for host, values in self.by_host.items():
                parts[host] = [value / highest for value in values]
            return highest * min(1.0, self._over_hosts(parts))
        return math.exp(min(self._over_hosts(self.logs), math.log(highest)))

    def _over_hosts(self, by_host: ByHost) -> float:
        return sum(share * estimates.mean(by_host[host]) for host, share in self.shares.items())

    def weighted(self, weights: dict[str, float]) -> "Level":
        """The level on only these hosts, each counting by its weight."""
        by_host = {host: self.by_host[host] for host in weights}
        return Level(by_host, self.error, weights)

    def by_runs(self) -> "Level":
        """The level with every run counting alike, whichever host it was on."""
        return self.weighted({host: len(values) for host, values in self.by_host.items()})


def with_one_kind_of_mean(levels: Sequence[Level]) -> list[Level]:
    """The levels, all arithmetic if one is: an arithmetic mean lies above a geometric one."""
    for level in levels:
        if level.is_arithmetic:
            return [replace(level, beside_a_zero=True) for level in levels]
    return list(levels)


@dataclass
class Pair:
    """A variant and its baseline in one cell. One mean over the other is the estimate's ratio."""

    level: Level
    baseline: Level
    estimate: Estimate

    @classmethod
    def of(cls, level: Level, baseline: Level) -> "Pair":
        """Keeps the runs that the ratio rests on, and weights the hosts as the ratio does."""
        if len(level.by_host) > 1 or len(baseline.by_host) > 1:
            weights = {}
            for host, values in level.by_host.items():
                if host in baseline.by_host:
                    weights[host] = estimates.weight_of(len(values), len(baseline.by_host[host]))
            if weights:
                level = level.weighted(weights)
                baseline = baseline.weighted(weights)
            else:
                level = level.by_runs()
                baseline = baseline.by_runs()
        level, baseline = with_one_kind_of_mean([level, baseline])
        return cls(level, baseline, Estimate(len(level.values), len(baseline.values)))

    @property
    def ratio(self) -> float | None:
        """One mean over the other. None for a rise from zero."""
        if self.baseline.mean:
            return estimates.quotient(self.level.mean, self.baseline.mean)
        if self.level.mean:
            return None
        return 1.0

    def withhold_verdict(self) -> None:
        """Gives the estimate its ratio, but no interval and no claim."""
        self.estimate.ratio = self.ratio
        if self.estimate.replicated:
            self.estimate.verdict = "inconclusive"

    @property
    def shares_a_host(self) -> bool:
        return not self.level.by_host.keys().isdisjoint(self.baseline.by_host)

    @property
    def has_zero(self) -> bool:
        return min(self.level.values) == 0 or min(self.baseline.values) == 0

    @property
    def fell_to_zero(self) -> bool:
        """Whether the variant gave only zeros, on some host or on all, unlike its baseline."""
        if self.level.is_all_zero:
            return not self.baseline.is_all_zero
        return bool(self.dead_hosts)

    @property
    def dead_hosts(self) -> list[str]:
        """The hosts on which the variant gave only zeros, and the baseline did not."""
        hosts = []
        for host, values in self.level.by_host.items():
            if not any(values) and any(self.baseline.by_host.get(host, ())):
                hosts.append(host)
        return hosts

    @property
    def rose_from_zero(self) -> bool:
        """Whether every run of the baseline gave zero, and no run of the variant did."""
        return self.baseline.is_all_zero and min(self.level.values) > 0

    def run_ratios(self) -> list[float]:
        """Each run of the variant over the baseline's mean on the run's own host."""
        ratios = []
        for host, values in self.level.by_host.items():
            baseline = self.baseline
            if host in baseline.by_host:
                on_this_host = {host: baseline.by_host[host]}
                baseline = Level(on_this_host, beside_a_zero=baseline.is_arithmetic)
            if baseline.mean:
                ratios += [estimates.quotient(value, baseline.mean) for value in values]
        return ratios
