"""The choices that a comparison's page offers, and which of them are made."""

from dataclasses import dataclass

from runs.analysis import pairing
from runs.conditions import short
from runs.reporting.comparing import VERDICTS
from runs.reporting.drawing import Scene
from runs.reporting.figures import Figures

MOST_BOXES = 60  # for one key, and likewise for tests and for labels


@dataclass
class Choice:
    """An option of a list, or a checkbox."""

    value: str
    label: str
    chosen: bool


def choices(values: list[str], chosen: list[str]) -> list[Choice]:
    """What the address asks for is always among them."""
    picked = set(chosen)
    return [Choice(value, value, value in picked) for value in dict.fromkeys([*values, *chosen])]


class Controls:
    """The sentence above the charts, and the options under it."""

    def __init__(self, scene: Scene, all_tests: list[str]) -> None:
        self.scene = scene
        self.report = scene.report
        self.question = scene.report.question
        self.all_tests = all_tests
        self.axes = pairing.axes([run for run in self.report.unfiltered if run.counts])

    def metrics(self) -> list[Choice]:
        return choices(self.report.metrics, [self.report.metric.name])

    def baselines(self) -> list[Choice]:
        report = self.report
        offered = set(report.baselines)
        in_order = [name for name in report.columns or report.lineup if name in offered]
        baselines = choices(in_order, [report.baseline])
        if not report.pivot:
            for choice in baselines:
                choice.label = self.scene.called(self.scene.labels.get(choice.value, choice.value))
        return baselines

    def xs(self) -> list[Choice]:
        return self._axis_choices(self.scene.x)

    def colours(self) -> list[Choice]:
        return self._axis_choices(self.scene.colour)

    def _axis_choices(self, chosen: str) -> list[Choice]:
        return [Choice(key, short(key), key == chosen) for key in self.scene.choices]

    def alongs(self) -> list[Choice]:
        along = self.question.along
        return choices(list(self.axes), [along] if along else [])

    def sorts(self) -> list[Choice]:
        sort = self.question.sort
        return choices(["change", "verdict", "noise"], [sort] if sort else [])

    def verdicts(self) -> list[Choice]:
        return choices(list(VERDICTS), list(self.question.verdict))

    def tests(self) -> list[Choice]:
        """The groups, and then the tests."""
        groups = sorted(set(map(self.report.comparison.group_of, self.all_tests)) - {""})
        return choices([*groups, *self.all_tests[:MOST_BOXES]], self.question.tests)

    def filters(self) -> dict[str, list[Choice]]:
        """By key, a box for each of its values. What the address asks for always has a box."""
        values_of = {key: values[:MOST_BOXES] for key, values in self.axes.items()}
        for pair in self.question.where:
            key, _, value = pair.partition("=")
            values_of.setdefault(key, []).append(value)
        boxes: dict[str, list[Choice]] = {}
        for key, values in values_of.items():
            boxes[key] = []
            for value in dict.fromkeys(values):
                pair = f"{key}={value}"
                boxes[key].append(Choice(pair, value, pair in self.question.where))
        return boxes

    @property
    def groups(self) -> str:
        return "\n".join(self.question.group)

    @property
    def narrowed_to(self) -> list[str]:
        """The filters in force, in a word each."""
        question = self.question
        words = [*question.where, *question.tests, *question.verdict]
        if question.min_change:
            words.append(f"a change of {question.min_change:g}% or more")
        if question.max_noise:
            words.append(f"noise of {question.max_noise:g}% or less")
        return words


def labels_to_edit(figures: Figures) -> dict[str, str]:
    """Each label of the charts, with the name that the user has given it, if any."""
    labels = list(figures.colour_labels.values())
    if figures.scene.x != "threads":
        labels += figures.x_labels.values()
    labels += [panel.test for panel in figures.panels]
    offered = dict.fromkeys(filter(None, labels), "")
    return dict(list(offered.items())[:MOST_BOXES]) | figures.scene.renamed
