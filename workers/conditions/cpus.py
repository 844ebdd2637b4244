"""Which CPUs are online."""

from collections import defaultdict
from itertools import chain

from runs.models import Host
from workers.conditions.base import Option, Tunable, Values
from workers.rig import Rig

CPU = "/sys/devices/system/cpu"
SWITCHES = f"{CPU}/cpu[0-9]*/online"
SIBLINGS = f"{CPU}/cpu[0-9]*/topology/thread_siblings_list"
SOCKETS = f"{CPU}/cpu[0-9]*/topology/physical_package_id"
TUNE = Host.Permission.TUNE


def cpu_list(text: str) -> set[int]:
    """The CPUs in a list in the kernel's notation, such as 0-3,8."""
    cpus: set[int] = set()
    for part in filter(None, text.split(",")):
        first, _, last = part.partition("-")
        cpus.update(range(int(first), int(last or first) + 1))
    return cpus


def whole_cores(topology: Values, count: int) -> set[int]:
    """At most `count` CPUs: whole cores, filling one socket before the next."""
    chosen: set[int] = set()
    for core in _cores_by_socket(topology):
        if chosen and len(chosen | core) > count:
            break
        chosen |= core
    return chosen


def _cores_by_socket(topology: Values) -> list[set[int]]:
    """The CPUs of each core, a socket at a time. CPU 0 is first, since it cannot go offline."""
    socket_of_core = {}
    for path, siblings in topology.items():
        if path.endswith("/thread_siblings_list"):
            core = frozenset(cpu_list(siblings))
            socket_file = path.replace("thread_siblings_list", "physical_package_id")
            socket_of_core[core] = topology[socket_file]
    sockets = defaultdict(list)
    for core in sorted(socket_of_core, key=min):
        sockets[socket_of_core[core]].append(set(core))
    return list(chain.from_iterable(sockets.values()))


class Cpus(Tunable):
    """Switches SMT, and takes CPUs offline."""

    name = "cpus"
    order = 40
    label = "Switching CPUs"
    options = (
        Option("smt", "SMT", "on|off", "off", TUNE),
        Option("cpus_online", "CPUs online", r"[1-9]\d{0,4}", "8", TUNE),
    )

    def apply(self, rig: Rig) -> None:
        # Recorded first and so restored last: turning SMT back on also moves these.
        switches = self.read(rig, SWITCHES)
        for path in sorted(switches, key=switches.__getitem__):
            rig.record(self.name, path, switches[path])
        smt = rig.requested.get("smt")
        if smt and smt != self.observe(rig)["smt"]:
            self.write(rig, "smt", {f"{CPU}/smt/control": smt})
        if "cpus_online" in rig.requested:
            self._leave_online(rig, int(rig.requested["cpus_online"]), list(switches))

    def _leave_online(self, rig: Rig, count: int, switches: list[str]) -> None:
        """Switches off all CPUs but `count` of them, or the nearest that whole cores allow."""
        if count > int(self.observe(rig)["cpus_online"]):
            rig.write(dict.fromkeys(switches, "1"))  # an offline CPU hides its topology
        topology = rig.shell.read(SIBLINGS, SOCKETS)
        kept = {f"{CPU}/cpu{number}/online" for number in whole_cores(topology, count)}
        rig.note("cpus_online", f"Whole cores on this host come to {len(kept)} CPUs.")
        spare = sorted(set(switches) - kept)
        if spare:
            self.write(rig, "cpus_online", dict.fromkeys(spare, "0"))

    def observe(self, rig: Rig) -> dict[str, str]:
        files = rig.shell.read(f"{CPU}/online", SIBLINGS)
        online = cpu_list(files.pop(f"{CPU}/online", ""))
        smt = "off"
        for siblings in files.values():
            if len(cpu_list(siblings) & online) > 1:
                smt = "on"
        return {"smt": smt, "cpus_online": str(len(online)) if online else ""}


CONDITION = Cpus()
