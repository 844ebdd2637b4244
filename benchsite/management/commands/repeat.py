from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Experiment
from workers.plans.again import repeat


class Command(base.Command):
    help = "Queues more repetitions of an experiment."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("repetitions")
        parser.add_argument("--variant", action="append", default=[], help="default: all")

    def handle(self, *_: Any, name: str, repetitions: str, variant: list[str], **__: Any) -> None:
        asked = {"repetitions": repetitions, "variants": variant}
        self.stdout.write(repeat(Experiment.named(name), asked).summary)
