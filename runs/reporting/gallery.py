"""All the charts of a scene, with what they need to stand alone."""

from functools import cached_property
from typing import Any

from runs.analysis import wording
from runs.reporting.charts import Chart
from runs.reporting.drawing import Scene
from runs.reporting.figures import Figures
from runs.reporting.overview import Overview, has_overview


class Gallery:
    """The page, the report, the API and the command all show these."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.figures = Figures(scene)

    @cached_property
    def overview(self) -> list[Chart]:
        """A chart for each group of tests, where there are many variants."""
        if not has_overview(self.scene):
            return []
        return Overview(self.scene).charts()

    @cached_property
    def charts(self) -> list[Chart]:
        return self.figures.charts()

    def thumbnail(self) -> Chart | None:
        """The one chart that says most: where the headline's variant moved most."""
        report = self.scene.report
        headline = report.headline()
        if self.overview:
            return max(self.overview, key=_spread)
        if headline and report.comparison.pairs_of[headline.variant]:
            cell = wording.moved_most(headline, report.comparison)
            for panel, spots in self.figures.panels.items():
                if any((spot.variant, spot.cell) == (headline.variant, cell) for spot in spots):
                    return self.figures.chart(panel)
        for panel in self.figures.panels:
            return self.figures.chart(panel)
        return None

    def as_json(self) -> dict[str, Any]:
        scene = self.scene
        return {
            "experiment": scene.report.title,
            "subject": scene.subject,
            "hardware": scene.hardware,
            "x": scene.x,
            "colour": scene.colour,
            "overview": [chart.as_json() for chart in self.overview],
            "charts": [chart.as_json() for chart in self.charts],
            **scene.report.caveats_json(),
        }


def _spread(chart: Chart) -> float:
    """How far apart the highest and the lowest point of a chart's last series are."""
    ys = [point.y for point in chart.series[-1].points]
    return max(ys, default=0) - min(ys, default=0)
