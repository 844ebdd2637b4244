"""Environment variables of the database, or of the tool where there is none."""

import re
from collections.abc import Iterator

from runs.workloads.base import Command
from workers.conditions.base import Condition, Mismatch, Option, Values
from workers.rig import Rig

PRELOAD = "env.LD_PRELOAD"
_MAPPED = """
maps=$1
shift
for library; do
    real=$(readlink -e "$library") || real=$library
    grep -qF "/${real##*/}" "$maps" && printf '%s ' "$library"
done"""


class Environment(Condition):
    """Starts the program that reads the data under `env`."""

    name = "environment"
    order = 75  # after the other wrappers, so that it reaches only the program itself
    options = (
        Option(
            "env",
            "Environment",
            r"[ -~]{1,1000}",
            "LD_PRELOAD = libjemalloc.so.2",
            entries=r"(?!(PATH|ENV|BASH_ENV|IFS)$)[A-Za-z_]\w*",
        ),
    )

    def wrap(self, rig: Rig, role: str) -> Command:
        asked = self.asked(rig.requested)
        if not asked or not rig.reads_the_data(role):
            return []
        command = ["env"]
        for key, value in asked.items():
            command.append(f"{key.removeprefix('env.')}={value}")
        return command

    def observe(self, rig: Rig) -> dict[str, str]:
        observed = self.asked(rig.requested)
        if PRELOAD in observed:
            observed[PRELOAD] = self._preloaded(rig, observed[PRELOAD])
        return observed

    def _preloaded(self, rig: Rig, asked: str) -> str:
        """The libraries that really are loaded. The loader only warns of one that it cannot."""
        libraries = re.split("[ :]+", asked)
        look = ["sh", "-c", _MAPPED, "sh", f"/proc/{rig.server_pid or 'self'}/maps"]
        mapped = rig.shell.attempt('"$@"', *self.wrap(rig, "client"), *look, *libraries).out
        if mapped.split() == libraries:
            return asked
        return mapped.strip()

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        for mismatch in super().mismatches(rig, observed):
            yield mismatch._replace(words="It was not loaded. Is it installed on the host?")


CONDITION = Environment()
