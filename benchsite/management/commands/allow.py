from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.models import Host
from workers.disks import identity
from workers.hosts import registry


class Command(base.Command):
    help = "Sets all that runs may do to a host. What is not named is taken away."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("allowed", nargs="+", choices=[*Host.Permission.values, "all", "none"])
        parser.add_argument("--scratch-device", default="", help="everything on it will be lost")

    def handle(
        self, *_: Any, name: str, allowed: list[str], scratch_device: str, **__: Any
    ) -> None:
        host = registry.allow(Host.named(name), allowed, scratch_device)
        self.stdout.write(f"{host} allows: {', '.join(host.allowed) or 'nothing'}")
        if host.scratch_identity:
            reported = identity.describe(host.scratch_identity)
            self.stdout.write(f"Runs will format {host.scratch_device}: {reported}")
        for why in registry.shortfalls(host):
            self.say(why)
