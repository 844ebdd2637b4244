from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.analysis.wording import count
from runs.errors import BadInput
from runs.importing.files import undo
from runs.models import Import


class Command(base.Command):
    help = "Removes all that an import stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, help="as import_results printed it")

    def handle(self, *_: Any, id: int, **__: Any) -> None:
        imported = Import.objects.filter(pk=id).first()
        if not imported:
            raise BadInput(f"there is no import {id}")
        self.stdout.write(f"Removed {count(undo(imported), 'measurement')}.")
