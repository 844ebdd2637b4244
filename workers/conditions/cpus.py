"""Which CPUs are online."""

from collections import defaultdict

from runs.models import Host
from workers.conditions.base import Option, Tunable, Values
from workers.rig import Rig

CPU = "/sys/devices/system/cpu"
SWITCHES = f"{CPU}/cpu[0-9]*/online"
TUNE = Host.Permission.TUNE


def cpu_list(text: str) -> set[int]:
    """From the kernel's notation, such as 0-3,8."""
    ranges = (part.partition("-") for part in text.split(",") if part)
    return {n for low, _, high in ranges for n in range(int(low), int(high or low) + 1)}


def whole_cores(topology: Values, count: int) -> set[int]:
    """At most `count` CPUs: whole cores, filling one socket before the next."""
    cores = defaultdict(list)
    for path, siblings in topology.items():
        if path.endswith("/thread_siblings_list"):
            socket = int(topology[path.replace("thread_siblings_list", "physical_package_id")])
            cores[socket].append(cpu_list(siblings))
    chosen: set[int] = set()
    # CPU 0's socket first, since CPU 0 cannot go offline.
    for socket_cores in sorted(cores.values(), key=lambda each: min(map(min, each))):
        for core in sorted(socket_cores, key=min):
            if chosen and len(chosen | core) > count:
                return chosen
            chosen |= core
    return chosen


class Cpus(Tunable):
    order = 40
    label = "Switching CPUs"
    options = (
        Option("smt", "SMT", "on|off", "off", TUNE),
        Option("cpus_online", "CPUs online", r"[1-9]\d{0,4}", "8", TUNE),
    )

    def apply(self, rig: Rig) -> None:
        # Recorded first and so restored last: turning SMT back on also moves these.
        switches = self.read(rig, SWITCHES)
        for path in sorted(switches, key=lambda path: switches[path]):
            rig.record(self.name, path, switches[path])
        if (smt := rig.requested.get("smt")) and smt != self.observe(rig)["smt"]:
            self.write(rig, "smt", {f"{CPU}/smt/control": smt})
        if count := int(rig.requested.get("cpus_online", 0)):
            if count > int(self.observe(rig)["cpus_online"]):
                rig.write(dict.fromkeys(switches, "1"))  # an offline CPU hides its topology
            files = ("thread_siblings_list", "physical_package_id")
            topology = rig.shell.read(*(f"{CPU}/cpu[0-9]*/topology/{file}" for file in files))
            keep = {f"{CPU}/cpu{n}/online" for n in whole_cores(topology, count)}
            rig.note("cpus_online", f"Whole cores on this host come to {len(keep)} CPUs.")
            if spare := switches.keys() - keep:
                self.write(rig, "cpus_online", dict.fromkeys(spare, "0"))

    def observe(self, rig: Rig) -> dict[str, str]:
        files = rig.shell.read(f"{CPU}/online", f"{CPU}/cpu[0-9]*/topology/thread_siblings_list")
        online = cpu_list(files.pop(f"{CPU}/online", ""))
        shared = any(len(cpu_list(siblings) & online) > 1 for siblings in files.values())
        return {"smt": "on" if shared else "off", "cpus_online": str(len(online) or "")}


CONDITION = Cpus()
