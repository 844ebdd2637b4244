from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from typing import Any

from benchsite.management import base
from runs.errors import BadInput
from runs.models import Host
from workers.hosts import registry
from workers.runner.restore import release, restore_again

ACTIONS: dict[str, Callable[[Host], Any]] = {
    "check": registry.check,
    "pause": partial(registry.pause, paused=True),
    "resume": partial(registry.pause, paused=False),
    "restore": restore_again,
    "release": release,
    "delete": registry.remove,
}


class Command(base.Command):
    help = "Checks, pauses, resumes, restores, releases or deletes a host. Its results stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("action", choices=ACTIONS)

    def handle(self, *_: Any, name: str, action: str, **__: Any) -> None:
        host = Host.named(name)
        ACTIONS[action](host)
        if action == "check" and host.check_error:
            raise BadInput(host.check_error)
        self.stdout.write("Done.")
