from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.annotating import annotate
from runs.errors import BadInput
from runs.models import Experiment, Run


class Command(base.Command):
    help = "Sets the notes of an experiment or one of its runs, or excludes a run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--run", type=int, metavar="ID")
        parser.add_argument("--notes")
        parser.add_argument("--exclude", dest="excluded", metavar="REASON")
        parser.add_argument("--include", dest="excluded", action="store_const", const="")

    def handle(self, *_: Any, name: str, run: int | None, **options: Any) -> None:
        experiment = Experiment.named(name)
        target: Experiment | Run | None = experiment
        if run is not None or options["excluded"] is not None:
            target = experiment.runs.filter(pk=run or 0).first()
        if not target:
            raise BadInput(f"--run must give the id of a run of {name!r}")
        changes = {key: options[key] for key in ("notes", "excluded") if options[key] is not None}
        annotate(target, changes)
        self.stdout.write(f"Saved {target}.")
