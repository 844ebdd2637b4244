"""A memory limit by cgroup, which counts the page cache too, so that IO-bound really is."""

import re

from runs.conditions import plain_value
from runs.models import Change, Host
from runs.workloads.base import Command
from workers.conditions.base import Condition, Option
from workers.rig import Rig

_LIMIT = """
mkdir -p "$1" && cd "$1" || exit
if [ -e memory.limit_in_bytes ]; then
    echo "$2" >memory.limit_in_bytes && echo 0 >memory.swappiness
elif [ -e memory.max ]; then
    echo "$2" >memory.max && { [ ! -e memory.swap.max ] || echo 0 >memory.swap.max; }
else
    echo "The host's cgroups have no memory controller." >&2; exit 1
fi
"""
VERSION_1, VERSION_2 = "/sys/fs/cgroup/memory", "/sys/fs/cgroup"


class Memory(Condition):
    order = 65
    label = "Limiting memory"
    options = (
        Option("memory_limit", "Memory limit", r"[1-9]\d{0,6}[MGTmgt]", "4G", Host.Permission.TUNE),
    )

    def apply(self, rig: Rig) -> None:
        root = VERSION_1 if rig.shell.read(f"{VERSION_1}/memory.limit_in_bytes") else VERSION_2
        group = f"{root}/benchsite-{rig.folder.rpartition('/')[2]}"
        rig.record(self.name, group, "")
        rig.as_root(_LIMIT, group, plain_value(rig.requested["memory_limit"]))
        rig.remember(cgroup=group)

    def restore(self, rig: Rig, change: Change) -> None:
        rig.as_root('[ ! -d "$1" ] || rmdir "$1"', change.what)

    def wrap(self, rig: Rig, role: str) -> Command:
        """Limits whichever reads the data: the server, or the client where there is none."""
        if "cgroup" in rig.state and (role == "server") == ("database" in rig.requested):
            return rig.within_cgroup(rig.state["cgroup"])
        return []

    def observe(self, rig: Rig) -> dict[str, str]:
        if "cgroup" not in rig.state:
            return {}
        own = f"/proc/{rig.server_pid or 'self'}/cgroup"
        groups = rig.shell.run(*self.wrap(rig, "client"), "cat", own)
        files = [f"{VERSION_2}{path}/memory.max" for path in re.findall(r"(?m)^0::(.*)", groups)]
        files += (
            f"{VERSION_1}{p}/memory.limit_in_bytes" for p in re.findall(":memory:(.*)", groups)
        )
        limit = "".join(rig.shell.read(*files).values())
        return {"memory_limit": f"{int(limit) // 2**20}M" if limit.isdecimal() else limit}

    def same(self, key: str, asked: str, found: str) -> bool:
        return plain_value(asked) == plain_value(found)


CONDITION = Memory()
