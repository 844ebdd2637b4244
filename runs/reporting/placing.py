"""Where each value goes: its chart, its place along x, and its colour.

Two things are chosen, x and the colour. Whatever else tells values apart makes the charts.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from runs.analysis import pairing
from runs.analysis.facts import RunFacts
from runs.analysis.wording import count
from runs.ordering import spelled_alike
from runs.reporting import labelling
from runs.reporting.charts import colours_for
from runs.reporting.drawing import BUILT_IN, TEST, THREADS, VARIANT, Scene
from runs.reporting.spots import Spot, spots_of


class Panel(NamedTuple):
    """What the values of one chart have in common."""

    test: str
    details: tuple[str, ...]
    table: int


class Share(NamedTuple):
    """Those runs of a variant that have the same values of the conditions on the axes."""

    variant: str
    values: dict[str, str]
    runs: list[RunFacts]


def _shares_of(runs: list[RunFacts], keys: list[str]) -> list[Share]:
    value_of = {key: pairing.values_of(runs, key) for key in keys}
    shares: dict[tuple[str, ...], Share] = {}
    for run in runs:
        values = {key: value_of[key][run.id] for key in keys}
        identity = (run.variant, *values.values())
        shares.setdefault(identity, Share(run.variant, values, [])).runs.append(run)
    return list(shares.values())


class Placing:
    """The spots of a scene, and what each is along x and in colour."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.shown = (scene.x, scene.colour)
        self.keys = [key for key in self.shown if key not in BUILT_IN]
        self._shares = _shares_of(scene.runs, self.keys)
        self.spots = [spot for spot in self._spots() if spot.variant not in scene.hidden]
        self._rest = self._what_the_axes_leave_out()

    def _spots(self) -> list[Spot]:
        """A variant whose runs have several places is compared anew in each: host by host."""
        splitting = list(filter(self._splits_a_variant, self.keys))
        parts: dict[tuple[str, ...], list[Share]] = defaultdict(list)
        for share in self._shares:
            where = tuple(f"{key}={share.values[key]}" for key in splitting)
            parts[where].append(share)
        spots = []
        for where, shares in parts.items():
            values_of = {share.variant: share.values for share in shares}
            for spot in self._spots_of_part(shares, is_the_whole=not splitting):
                spot.part = values_of[spot.variant]
                spot.where = where
                spots.append(spot)
        return spots

    def _spots_of_part(self, shares: list[Share], is_the_whole: bool) -> list[Spot]:
        report = self.scene.report
        if is_the_whole:
            return spots_of(report)
        runs = []
        for share in shares:
            runs += share.runs
        sample_of = {sample.run: sample for sample in report.samples}
        part = replace(report, runs=runs, samples=[sample_of[run.id] for run in runs])
        part.against = report.against
        return spots_of(part)

    def _splits_a_variant(self, key: str) -> bool:
        pairs = {(share.variant, share.values[key]) for share in self._shares}
        return len(pairs) > len(self.scene.conditions_of)

    def _what_the_axes_leave_out(self) -> dict[str, str]:
        """For each variant, a label for those of its conditions that neither axis shows."""
        scene = self.scene
        if not self.keys:
            return scene.labels
        others = [key for key in scene.steady_keys if not self._is_on_an_axis(key)]
        conditions_of = {}
        for variant in scene.conditions_of:
            conditions_of[variant] = {key: self._value_of(variant, key) for key in others}
        rest = labelling.what_differs(conditions_of)
        places = {(rest[share.variant], *share.values.values()) for share in self._shares}
        if len(places) < len(self._shares):
            return scene.labels  # only their names tell some of them apart
        if len(set(rest.values())) == 1:
            return dict.fromkeys(rest, "")
        return rest

    def _value_of(self, variant: str, key: str) -> str:
        value = self.scene.conditions_of[variant][key]
        if key == "kernel" and "boot_params" in self.keys:
            return value.partition(" ")[0]
        return value

    def _is_on_an_axis(self, key: str) -> bool:
        """Also if it is only another name for what is there, as a build is for a version."""
        if key in self.keys:
            return True
        values = [self._value_of(share.variant, key) for share in self._shares]
        for axis in self.keys:
            on_axis = [share.values[axis] for share in self._shares]
            pairs = set(zip(on_axis, values, strict=True))
            if len(pairs) == len(set(on_axis)) == len(set(values)):
                return True
        return False

    def value(self, spot: Spot, axis: str) -> str:
        """What a spot is along an axis, as text."""
        if axis == THREADS:
            return str(spot.cell.threads or "")
        if axis == TEST:
            return spot.cell.test
        if axis == VARIANT:
            return self._rest[spot.variant]
        return spot.part[axis]

    def panel(self, spot: Spot) -> Panel:
        """The chart that a spot belongs in."""
        test = ""
        if TEST not in self.shown:
            test = spot.cell.test
        details = []
        if VARIANT not in self.shown:
            details.append(self.scene.called(self._rest[spot.variant]))
        if THREADS not in self.shown and spot.cell.threads:
            details.append(count(spot.cell.threads, "thread"))
        details.append(spot.hosts)
        return Panel(test, tuple(filter(None, details)), spot.table)

    def values(self, axis: str) -> list[str]:
        """All that is drawn along an axis, in order."""
        if axis == VARIANT:
            drawn = {spot.variant for spot in self.spots}
            lineup = [*self.scene.report.lineup, *self.scene.report.variants]
            return list(dict.fromkeys(self._rest[name] for name in lineup if name in drawn))
        values = list(dict.fromkeys(self.value(spot, axis) for spot in self.spots))
        if axis == THREADS:
            return sorted(values, key=lambda threads: int(threads or 0))
        if axis == TEST:
            return values
        return self.scene.values_in_order(axis, values)

    def labels(self, axis: str, alone: bool) -> dict[str, str]:
        """What to call each value. With `alone`, no axis title says what it is a value of."""
        labels = {}
        for value, label in spelled_alike(axis, self.values(axis)).items():
            if axis == THREADS and alone:
                label = count(int(value), "thread") if value else "no thread count"
            elif axis not in BUILT_IN and alone:
                label = labelling.condition_label(axis, label)
            labels[value] = label
        return labels

    def colours(self) -> dict[str, int]:
        """The colour of each value of the axis that gives the colour."""
        scene = self.scene
        if scene.colour not in BUILT_IN:
            return scene.colours_of(scene.colour)
        if scene.colour == VARIANT and self._rest is scene.labels:
            return {scene.labels[variant]: colour for variant, colour in scene.colours.items()}
        return colours_for(self.values(scene.colour), ordered=scene.colour == THREADS)

    @property
    def colours_are_the_variants(self) -> bool:
        """Whether each variant has a colour of its own, as a series or as points of one."""
        if self.scene.colour != VARIANT:
            return False
        return self._rest is self.scene.labels or not any(self._rest.values())
