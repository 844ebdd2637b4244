import sys
from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.analysis.wording import some
from runs.models import Experiment
from runs.tracks.following import track_of
from runs.tracks.printing import FORMATS
from runs.tracks.question import TrackQuestion


class Command(base.Command):
    help = "Says where an experiment's results changed, along versions, nights or commits."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        base.add_flags(parser, TrackQuestion)
        parser.add_argument("--format", choices=FORMATS, default="text")
        parser.add_argument(
            "--fail-on-regression",
            action="store_true",
            help="exit 3 while a loss that has not recovered is new or confirmed",
        )

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        track = track_of(Experiment.named(name), TrackQuestion.of(options))
        if options["format"] == "text" and not self.stdout.isatty():  # a file may never be read
            for warning in track.warnings:
                self.say(f"Warning: {warning.message}")
        self.stdout.write(FORMATS[options["format"]](track))
        if options["fail_on_regression"] and track.open_losses:
            points = some(finding.after_label for finding in track.open_losses)
            self.say(
                f"Regression: a loss is open at {points}. Mend it, or accept it with `triage`."
            )
            sys.exit(3)
