import json
from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.analysis.wording import number, ratio
from runs.models import Experiment
from runs.reporting.comparing import report
from runs.reporting.printing import caveats, fixed_width
from runs.reporting.question import Question
from runs.reporting.scaling import Curve, curves, scaling_json

FIT = ("one_thread", "contention", "coherency", "peak_threads", "r_squared")


class Command(base.Command):
    help = "Fits the Universal Scalability Law to each test of an experiment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        base.add_flags(parser, Question)
        parser.add_argument("--format", choices=["text", "json"], default="text")

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        answer = report(Experiment.named(name), Question.of(options))
        if options["format"] == "json":
            return self.stdout.write(json.dumps(scaling_json(answer), indent=2))
        header = ["test", "variant", "λ", "σ", "κ", "peak at", "R²", "speed", "scaling", "note"]
        table = fixed_width([header, *map(_row, curves(answer))])
        self.stdout.write("\n".join([table, *caveats(answer)]))


def _row(curve: Curve) -> list[str]:
    fit = [number(getattr(curve.fit, name, None)) for name in FIT]
    change = ["", ""]
    if curve.change:
        change = [ratio(curve.change.speed.ratio), ratio(curve.change.scaling.ratio)]
    note = ". ".join(filter(None, [curve.hosts, curve.in_words, curve.declined]))
    return [curve.test, curve.variant, *fit, *change, note]
