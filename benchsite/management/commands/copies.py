from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Host
from workers.hosts import registry


class Command(base.Command):
    help = "Lists the copies of loaded data on a host."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("host")
        parser.add_argument("--delete", metavar="NAME")

    def handle(self, *_: Any, host: str, delete: str | None, **__: Any) -> None:
        checked = registry.check(Host.named(host))
        if delete:
            checked = registry.delete_copy(checked, delete)
        for copy in checked.facts.get("copies", ()):
            self.stdout.write(f"{copy['name']}  {copy['bytes'] / 2**20:,.0f} MiB  {copy['about']}")
