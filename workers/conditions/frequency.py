"""The CPU governor and turbo."""

from runs.models import Host
from workers.conditions.base import Option, Tunable, agreed
from workers.rig import Rig

GOVERNORS = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
# What each driver's switch reads when turbo is on.
TURBO = {
    "/sys/devices/system/cpu/intel_pstate/no_turbo": "0",
    "/sys/devices/system/cpu/cpufreq/boost": "1",
}


class Frequency(Tunable):
    label = "Setting the CPU frequency"
    options = (
        Option("governor", "CPU governor", r"[a-z_]{1,30}", "performance", Host.Permission.TUNE),
        Option("turbo", "Turbo", "on|off", "off", Host.Permission.TUNE),
    )

    def apply(self, rig: Rig) -> None:
        if governor := rig.requested.get("governor"):
            self.write(rig, "governor", dict.fromkeys(self.read(rig, GOVERNORS), governor))
        if turbo := rig.requested.get("turbo"):
            values = {path: on if turbo == "on" else str(1 - int(on)) for path, on in TURBO.items()}
            self.write(rig, "turbo", values)

    def observe(self, rig: Rig) -> dict[str, str]:
        files = self.read(rig, GOVERNORS, *TURBO)
        turbo = {p: "on" if files.pop(p) == on else "off" for p, on in TURBO.items() if p in files}
        return {"governor": agreed(files), "turbo": agreed(turbo)}


CONDITION = Frequency()
