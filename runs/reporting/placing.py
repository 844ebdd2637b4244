"""Where each value goes: its chart, its place along x, and its colour.

Two things are chosen, x and the colour. Whatever else tells values apart makes the charts.
"""

from collections import Counter, defaultdict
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

Who = tuple[str, tuple[str, ...]]  # a variant, and its values of the conditions on the axes


class Panel(NamedTuple):
    """What the values of one chart have in common."""

    test: str
    details: tuple[str, ...]
    table: int


class Placing:
    """The spots of a scene, and what each is along x and in colour."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.shown = (scene.x, scene.colour)
        self.keys = [key for key in self.shown if key not in BUILT_IN]
        values_by_key = [pairing.values_of(scene.runs, key) for key in self.keys]
        self._runs_of: dict[Who, list[RunFacts]] = defaultdict(list)
        for run in scene.runs:
            self._runs_of[run.variant, tuple(values[run.id] for values in values_by_key)].append(
                run
            )
        self.spots = [spot for spot in self._spots() if spot.variant not in scene.hidden]
        self._rest = self._what_the_axes_leave_out()

    def _spots(self) -> list[Spot]:
        """A variant whose runs have several places is compared anew in each: host by host."""
        report = self.scene.report
        places_of = Counter(variant for variant, _ in self._runs_of)
        if all(places == 1 for places in places_of.values()):
            parts = {name: dict(zip(self.keys, at, strict=True)) for name, at in self._runs_of}
            spots = spots_of(report)
            for spot in spots:
                spot.part = parts[spot.variant]
            return spots

        split_by = [index for index, _ in enumerate(self.keys) if self._splits_a_variant(index)]
        members_of_part: dict[tuple[str, ...], list[Who]] = defaultdict(list)
        for who in self._runs_of:
            members_of_part[tuple(who[1][index] for index in split_by)].append(who)
        sample_of = {sample.run: sample for sample in report.samples}
        spots = []
        for values, members in members_of_part.items():
            runs = [run for who in members for run in self._runs_of[who]]
            part = replace(report, runs=runs, samples=[sample_of[run.id] for run in runs])
            part.against = report.against
            where = [f"{self.keys[i]}={value}" for i, value in zip(split_by, values, strict=True)]
            for spot in spots_of(part):
                spot.part = dict(zip(self.keys, dict(members)[spot.variant], strict=True))
                spot.where = where
                spots.append(spot)
        return spots

    def _splits_a_variant(self, index: int) -> bool:
        pairs = {(variant, values[index]) for variant, values in self._runs_of}
        return len(pairs) > len(self.scene.conditions_of)

    def _what_the_axes_leave_out(self) -> dict[str, str]:
        """For each variant, a label for those of its conditions that neither axis shows."""
        scene = self.scene
        if not self.keys:
            return scene.labels
        others = [key for key in self._steady_keys() if not self._is_implied(key)]
        conditions_of = {
            variant: {key: self._value_of(variant, key) for key in others}
            for variant in scene.conditions_of
        }
        rest = labelling.what_differs(conditions_of)
        places = {(rest[variant], values) for variant, values in self._runs_of}
        if len(places) < len(self._runs_of):
            return scene.labels  # only their names tell some of them apart
        if len(set(rest.values())) == 1:
            return dict.fromkeys(rest, "")
        return rest

    def _steady_keys(self) -> list[str]:
        keys = next(iter(self.scene.conditions_of.values()), {})
        return [key for key in keys if key not in self.keys]

    def _value_of(self, variant: str, key: str) -> str:
        value = self.scene.conditions_of[variant][key]
        if key == "kernel" and "boot_params" in self.keys:
            return value.partition(" ")[0]
        return value

    def _is_implied(self, key: str) -> bool:
        """Whether a condition is only another name for one on an axis, as a build for a version."""
        for index in range(len(self.keys)):
            pairs = {(at[index], self._value_of(name, key)) for name, at in self._runs_of}
            on_axis, others = zip(*pairs, strict=True)
            if len(pairs) == len(set(on_axis)) == len(set(others)):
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
        number, hosts = spot.table
        details = []
        if VARIANT not in self.shown:
            details.append(self.scene.called(self._rest[spot.variant]))
        if THREADS not in self.shown and spot.cell.threads:
            details.append(count(spot.cell.threads, "thread"))
        test = "" if TEST in self.shown else spot.cell.test
        return Panel(test, tuple(filter(None, [*details, hosts])), number)

    def values(self, axis: str) -> list[str]:
        """All that is drawn along an axis, in order."""
        spots = self.spots
        if axis == VARIANT:
            rank = {variant: index for index, variant in enumerate(self.scene.report.lineup)}
            spots = sorted(spots, key=lambda spot: rank.get(spot.variant, len(rank)))
        values = list(dict.fromkeys(self.value(spot, axis) for spot in spots))
        if axis == THREADS:
            return sorted(values, key=lambda threads: int(threads or 0))
        if axis in BUILT_IN:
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
