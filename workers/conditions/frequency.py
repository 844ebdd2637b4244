"""The CPU governor and turbo."""

from runs.models import Host
from workers.conditions.base import Option, Tunable, agreed
from workers.rig import Rig

GOVERNORS = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
_INTEL_SWITCH = "/sys/devices/system/cpu/intel_pstate/no_turbo"
_BOOST_SWITCH = "/sys/devices/system/cpu/cpufreq/boost"
# What each driver's switch reads when turbo is on, and when it is off.
TURBO = {_INTEL_SWITCH: "0", _BOOST_SWITCH: "1"}
_NO_TURBO = {_INTEL_SWITCH: "1", _BOOST_SWITCH: "0"}


class Frequency(Tunable):
    """Sets the governor of every CPU, and switches turbo."""

    name = "frequency"
    label = "Setting the CPU frequency"
    options = (
        Option("governor", "CPU governor", r"[a-z_]{1,30}", "performance", Host.Permission.TUNE),
        Option("turbo", "Turbo", "on|off", "off", Host.Permission.TUNE),
    )

    def apply(self, rig: Rig) -> None:
        if "governor" in rig.requested:
            paths = self.read(rig, GOVERNORS)
            self.write(rig, "governor", dict.fromkeys(paths, rig.requested["governor"]))
        if rig.requested.get("turbo") == "on":
            self.write(rig, "turbo", TURBO)
        elif rig.requested.get("turbo") == "off":
            self.write(rig, "turbo", _NO_TURBO)

    def observe(self, rig: Rig) -> dict[str, str]:
        governors = {}
        turbo = {}
        for path, value in self.read(rig, GOVERNORS, *TURBO).items():
            if path not in TURBO:
                governors[path] = value
            elif value == TURBO[path]:
                turbo[path] = "on"
            else:
                turbo[path] = "off"
        return {"governor": agreed(governors), "turbo": agreed(turbo)}


CONDITION = Frequency()
