import json
import sys
from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from benchsite.pages.document import document
from runs.analysis.comparison import Comparison
from runs.errors import BadInput
from runs.models import Experiment
from runs.reporting.comparing import report
from runs.reporting.drawing import ChartQuestion, Drawing, Scene
from runs.reporting.gallery import Gallery
from runs.reporting.printing import FORMATS
from runs.reporting.question import Question


def _rendered(scene: Scene, kind: str) -> str:
    if kind == "html":
        return document(scene)
    if kind == "charts":
        return json.dumps(Gallery(scene).as_json(), indent=2, allow_nan=False)
    return FORMATS[kind](scene.report)


class Command(base.Command):
    help = "Compares every other variant of an experiment with the baseline."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="may be left out with --pick")
        base.add_flags(parser, ChartQuestion)
        parser.add_argument("--format", choices=[*FORMATS, "html", "charts"], default="text")
        parser.add_argument("--fail-on-regression", action="store_true", help="exit 3 on `worse`")

    def handle(self, *_: Any, name: str | None, **options: Any) -> None:
        experiment = None
        if name:
            experiment = Experiment.named(name)
        answer = report(experiment, Question.of(options))
        # Every format carries its warnings, but one that goes to a file may never be read.
        is_redirected = options["format"] == "text" and not self.stdout.isatty()
        if is_redirected or options["format"] == "csv":
            for warning in answer.warnings:
                self.say(f"Warning: {warning.message}")
        scene = Scene(answer, Drawing.of(options))
        self.stdout.write(_rendered(scene, options["format"]))
        if options["fail_on_regression"]:
            self.gate(answer.comparison)

    def gate(self, comparison: Comparison) -> None:
        """Exits with 3 for a regression, and with 1 if nothing could be compared."""
        if comparison.regressed is None:
            raise BadInput("no variant has a cell in common with its baseline, so none can pass")
        if comparison.regressed:
            self.say("Regression: a cell or a summary is worse than its baseline.")
            sys.exit(3)
        if any(summary.estimate.verdict == "unreplicated" for summary in comparison.summaries):
            self.say("Warning: a side with one run is never worse. Post at least two.")
