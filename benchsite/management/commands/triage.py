from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Experiment, Triage
from runs.tracks import triaging, wording
from runs.tracks.question import TrackQuestion


class Command(base.Command):
    help = "Sets the state, owner, link or note of a shift."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("after", metavar="POINT", help="the first at the shift's new level")
        parser.add_argument("--state", choices=Triage.State.values)
        parser.add_argument("--owner")
        parser.add_argument("--link")
        parser.add_argument("--note")
        base.add_flags(parser, TrackQuestion)

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        judgement = {field: options[field] for field in ("after", *triaging.FIELDS)}
        track, finding = triaging.judge(
            Experiment.named(name), TrackQuestion.of(options), judgement
        )
        self.stdout.write(
            f"{wording.sentence(track, finding)} Its state is {finding.triage.state}."
        )
