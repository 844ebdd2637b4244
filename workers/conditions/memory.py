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
# Where each version of cgroups has its memory controller.
VERSION_1 = "/sys/fs/cgroup/memory"
VERSION_2 = "/sys/fs/cgroup"


class Memory(Condition):
    """Makes a cgroup with the limit, and starts the program that reads the data in it."""

    name = "memory"
    order = 65
    label = "Limiting memory"
    options = (
        Option("memory_limit", "Memory limit", r"[1-9]\d{0,6}[MGTmgt]", "4G", Host.Permission.TUNE),
    )

    def apply(self, rig: Rig) -> None:
        has_version_1 = rig.shell.read(f"{VERSION_1}/memory.limit_in_bytes")
        root = VERSION_1 if has_version_1 else VERSION_2
        group = f"{root}/benchsite-{rig.run_name}"
        rig.record(self.name, group, "")
        rig.as_root(_LIMIT, group, plain_value(rig.requested["memory_limit"]))
        rig.remember(cgroup=group)

    def restore(self, rig: Rig, change: Change) -> None:
        rig.as_root('[ ! -d "$1" ] || rmdir "$1"', change.what)

    def wrap(self, rig: Rig, role: str) -> Command:
        if "cgroup" in rig.state and rig.reads_the_data(role):
            return rig.within_cgroup(rig.state["cgroup"])
        return []

    def observe(self, rig: Rig) -> dict[str, str]:
        if "cgroup" not in rig.state:
            return {}
        own = f"/proc/{rig.server_pid or 'self'}/cgroup"
        groups = rig.shell.run(*self.wrap(rig, "client"), "cat", own)
        limit = "".join(rig.shell.read(*_limit_files(groups)).values())
        if limit.isdecimal():
            limit = f"{int(limit) // 2**20}M"
        return {"memory_limit": limit}

    def same(self, key: str, asked: str, found: str) -> bool:
        return plain_value(asked) == plain_value(found)


def _limit_files(groups: str) -> list[str]:
    """The files that hold a process's memory limit, from the text of its /proc/PID/cgroup."""
    files = []
    for group in re.findall(r"(?m)^0::(.*)", groups):
        files.append(f"{VERSION_2}{group}/memory.max")
    for group in re.findall(":memory:(.*)", groups):
        files.append(f"{VERSION_1}{group}/memory.limit_in_bytes")
    return files


CONDITION = Memory()
