from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Experiment
from workers.plans.again import retry


class Command(base.Command):
    help = "Queues an experiment's failed runs again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *_: Any, name: str, **__: Any) -> None:
        self.stdout.write(retry(Experiment.named(name).runs.all()).summary)
