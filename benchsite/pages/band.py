"""The band above the charts: the answer, which is also their legend."""

from collections.abc import Callable
from dataclasses import dataclass

from runs.reporting.drawing import MANY
from runs.reporting.gallery import Gallery
from runs.reporting.standings import Standing, note_on, standings

MOST_SHOWN = 24  # standings. Of more, the band has the baseline and those at either end
AT_EACH_END = 6

# The address of the same view with some parameters changed.
Relink = Callable[..., str]


@dataclass
class Card:
    """A standing, with its colour and its links."""

    standing: Standing
    note: str
    colour: int | None
    is_hidden: bool
    toggle_url: str = ""
    rebase_url: str = ""


class Band:
    """The answer that heads a page, as a card for each variant. Links need `relink`."""

    def __init__(self, gallery: Gallery, relink: Relink | None = None) -> None:
        self.scene = gallery.scene
        self.figures = gallery.figures
        self.relink = relink
        every = standings(self.scene)
        self.is_brief = len(every) >= MANY
        self._colours = self._colours_of_standings()
        shown = self._most_telling(every)
        self.cards = [self._card(standing) for standing in shown]
        self.left_out = len(every) - len(shown)

    @property
    def legend(self) -> list[tuple[str, int]]:
        """The names of the colours, where the cards do not give them all."""
        if self._colours and not self.left_out:
            return []
        legend = self.figures.legend()
        return legend if len(legend) <= MOST_SHOWN else []

    def _colours_of_standings(self) -> dict[str, int]:
        """The colour of each card, by its name. Empty if the charts' colours mean another thing."""
        scene = self.scene
        along = scene.report.question.along
        if along and along == scene.colour:
            return scene.colours_of(along)
        if not along and self.figures.placing.colours_are_the_variants:
            return scene.colours
        return {}

    def _most_telling(self, every: list[Standing]) -> list[Standing]:
        """The standings to show. Of too many: the baseline, the hidden, the best and the worst."""
        if len(every) <= MOST_SHOWN:
            return every
        with_ratios = [standing for standing in every if standing.ratios]
        with_ratios.sort(key=lambda standing: sum(standing.ratios) / len(standing.ratios))
        names = {standing.name for standing in with_ratios[:AT_EACH_END]}
        names |= {standing.name for standing in with_ratios[-AT_EACH_END:]}
        names |= set(self.scene.drawing.hide)
        return [standing for standing in every if standing.is_baseline or standing.name in names]

    def _card(self, standing: Standing) -> Card:
        name = standing.name
        hidden = self.scene.drawing.hide
        card = Card(
            standing, note_on(standing, self.scene), self._colours.get(name), name in hidden
        )
        if not self.relink:
            return card
        others = [other for other in hidden if other != name]
        card.toggle_url = self.relink(hide=others if card.is_hidden else [*others, name])
        if standing.summaries:
            card.rebase_url = self.relink(baseline=[name], against=[])
        return card
