from runs.models import Host
from workers.conditions.base import Option, Tunable
from workers.rig import Rig

ALWAYS_READ = (
    "vm.swappiness",
    "vm.dirty_ratio",
    "vm.dirty_bytes",  # with these set the ratios read 0, which alone must not be written back
    "vm.dirty_background_ratio",
    "vm.dirty_background_bytes",
    "kernel.numa_balancing",
)
# Each runs a program as root, cannot be undone, or would keep a panic from rebooting.
NEVER = (
    r"kernel\.(core_pattern|modprobe|hotplug|poweroff_cmd|usermodehelper|panic$|yama|\w*_disabled)"
    r"|vm\.(drop_caches|compact_memory)|fs\.binfmt_misc"
)
# Setting one of a pair makes the other 0, which cannot be written back.
PAIRS = (
    {"vm.dirty_ratio", "vm.dirty_bytes"},
    {"vm.dirty_background_ratio", "vm.dirty_background_bytes"},
    {"vm.overcommit_ratio", "vm.overcommit_kbytes"},
)


def _path(name: str) -> str:
    return "/proc/sys/" + name.removeprefix("sysctl.").replace(".", "/")


class Sysctl(Tunable):
    order = 60
    label = "Setting sysctls"
    options = (
        Option(
            "sysctl",
            "Sysctls",
            r"[\w ,-]{1,200}",
            "vm.swappiness = 1",
            Host.Permission.TUNE,
            aliases={"on": "1", "off": "0"},
            entries=rf"(?!{NEVER})[a-z]+(\.[\w-]+)+",
        ),
    )

    def apply(self, rig: Rig) -> None:
        for key, value in self.asked(rig.requested).items():
            pair = next((pair for pair in PAIRS if key.removeprefix("sysctl.") in pair), ())
            now = self.read(rig, *map(_path, pair))
            ruling = {path: old for path, old in now.items() if old != "0"}
            if ruling and not rig.state.get(f"recorded {min(pair)}"):
                rig.record(self.name, *ruling.popitem())
                rig.remember(**{f"recorded {min(pair)}": True})
            zeros_alone = not any(old != "0" for old in now.values())
            self.write(rig, key, {_path(key): value}, undo=zeros_alone)

    def observe(self, rig: Rig) -> dict[str, str]:
        # Also those of the other variants, so that a comparison shows both values.
        keys = [f"sysctl.{name}" for name in ALWAYS_READ]
        keys += self.options[0].keys_in(dict.fromkeys(rig.options.get("varied", ()), ""))
        files = self.read(rig, *map(_path, keys))
        return {key: files.get(_path(key), "") for key in keys}

    def same(self, key: str, asked: str, found: str) -> bool:
        return asked.split() == found.split()


CONDITION = Sysctl()
