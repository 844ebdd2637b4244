import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from benchsite.management import base
from runs.analysis.wording import number
from runs.reporting.history import HistoryQuestion, history
from runs.reporting.printing import fixed_width
from runs.tracks.across import track_across
from runs.tracks.printing import FORMATS


class Command(base.Command):
    help = "Prints one test across experiments, along kernels or another condition."

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_flags(parser, HistoryQuestion)
        parser.add_argument("--format", choices=["text", "json"], default="text")
        parser.add_argument(
            "--shifts", action="store_true", help="print its shifts. --test may then be a pattern"
        )

    def handle(self, *_: Any, **options: Any) -> None:
        asked = HistoryQuestion.of(options)
        if options["shifts"]:
            track, _histories = track_across(asked)
            return self.stdout.write(FORMATS[options["format"]](track))
        answer = history(asked)
        if options["format"] == "json":
            return self.stdout.write(json.dumps(asdict(answer), indent=2))
        rows = [[answer.along, "line", "runs", answer.metric, "95% low", "high"]]
        for point in answer.points:
            values = [number(point.mean), number(point.low), number(point.high)]
            rows.append([point.kernel, point.line, str(point.n), *values])
        warnings = [f"Warning: {warning}" for warning in answer.warnings]
        if not self.stdout.isatty():  # a file may never be read
            for warning in warnings:
                self.say(warning)
        self.stdout.write("\n".join([fixed_width(rows), *warnings, *answer.credits]))
