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
        pairs = [f"{key[4:]}={value}" for key, value in self.asked(rig.requested).items()]
        return (
            ["env", *pairs] if pairs and (role == "server") == ("database" in rig.requested) else []
        )

    def observe(self, rig: Rig) -> dict[str, str]:
        """The loader only warns of a library that it cannot preload, so look for it."""
        found = self.asked(rig.requested)
        if PRELOAD in found:
            look = ["sh", "-c", _MAPPED, "sh", f"/proc/{rig.server_pid or 'self'}/maps"]
            libraries = re.split("[ :]+", found[PRELOAD])
            mapped = rig.shell.attempt('"$@"', *self.wrap(rig, "client"), *look, *libraries).out
            found[PRELOAD] = found[PRELOAD] if mapped.split() == libraries else mapped.strip()
        return found

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        for mismatch in super().mismatches(rig, observed):
            yield mismatch._replace(words="It was not loaded. Is it installed on the host?")


CONDITION = Environment()
