from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs import profiles
from runs.analysis.stacks import KINDS
from runs.errors import BadInput
from runs.importing.reading import read_text
from runs.models import Experiment, Measurement, Profile
from workers.plans import again


class Command(base.Command):
    help = "Queues profiles of one cell, or uploads or prints a variant's folded stacks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--test", required=True)
        parser.add_argument("--threads", type=int)
        parser.add_argument("--kind", action="append", choices=KINDS)
        parser.add_argument("--variant", action="append", default=[])
        parser.add_argument("--upload", metavar="FILE")
        parser.add_argument("--print", action="store_true")

    def handle(
        self, *_: Any, name: str, kind: list[str] | None, variant: list[str], **options: Any
    ) -> None:
        experiment = Experiment.named(name)
        cell = {"test": options["test"], "threads": options["threads"]}
        if not options["upload"] and not options["print"]:
            asked = cell | {"variants": variant}
            if kind:
                asked["profiles"] = kind
            return self.stdout.write(again.profile(experiment, asked).summary)

        # Printing and uploading are of one profile, so only the first kind and variant count.
        first_kind = kind[0] if kind else "cpu"
        first_variant = variant[0] if variant else ""
        of_the_cell = cell | {"run__experiment": experiment, "run__variant__name": first_variant}
        if options["print"]:
            latest = Profile.objects.filter(kind=first_kind, empty=False, **of_the_cell).last()
            if latest:
                return self.stdout.write(latest.folded, ending="")
        if options["upload"]:
            measurement = Measurement.objects.filter(**of_the_cell).last()
            if measurement:
                folded = read_text(options["upload"], profiles.MAX_BYTES)
                stored = profiles.upload(measurement, first_kind, folded)
                return self.stdout.write(f"Stored profile {stored.pk}.")
        raise BadInput("nothing was found for that --variant, --test and --threads")
