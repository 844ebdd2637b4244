"""What no plan sets, but what moves results all the same."""

import re

from workers.boot_ids import BOOT_ID
from workers.conditions.base import Condition
from workers.disks.devices import free_in
from workers.rig import Rig

CLOCK = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
FILES = ("/proc/cpuinfo", "/proc/meminfo", "/proc/loadavg", "/etc/os-release", BOOT_ID, CLOCK)

# The load average still holds the run before this one, so look at what is busy now.
_BUSY = "read -r a </proc/stat; sleep 0.3; read -r b </proc/stat; echo $a; echo $b"


class Machine(Condition):
    order = 90

    def observe(self, rig: Rig) -> dict[str, str]:
        shell = rig.shell
        files = shell.read(*FILES)
        cpuinfo = files["/proc/cpuinfo"]
        memory_kib = int(_field(files["/proc/meminfo"], "MemTotal").split()[0])
        cpus = len(re.findall(r"^processor\s*:", cpuinfo, re.MULTILINE))
        return {
            "cpu": _field(cpuinfo, "model name") or shell.run("uname", "-m").strip(),
            "microcode": _field(cpuinfo, "microcode"),
            # Rounded, because each kernel keeps a slightly different share for itself.
            "memory": f"{float(f'{memory_kib / 2**20:.2g}'):g} GiB",
            "os": _field(files.get("/etc/os-release", ""), "PRETTY_NAME").strip('"'),
            "clocksource": files.get(CLOCK, ""),
            "load_average": files["/proc/loadavg"].split()[0],
            "busy_cpus": f"{cpus * _busy_share(shell.script(_BUSY)):.1f}",
            "free_space_mib": str(free_in(shell, rig.data) // 2**20),
            "boot_id": files[BOOT_ID],
        }


def _busy_share(two_lines: str) -> float:
    first, second = (map(int, line.split()[1:9]) for line in two_lines.splitlines())
    ticks = [after - before for before, after in zip(first, second, strict=True)]
    idle = ticks[3] + ticks[4]
    return max(0, 1 - idle / sum(ticks)) if sum(ticks) else 0


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}\s*[:=](.*)", text, re.MULTILINE)
    return " ".join(found[1].split()) if found else ""


CONDITION = Machine()
