"""The kernel's settings that sysctl names."""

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


def _paths_of_pair(key: str) -> list[str]:
    """The files of the pair that a key is one of. Empty if it is in none."""
    for pair in PAIRS:
        if key.removeprefix("sysctl.") in pair:
            return sorted(map(_path, pair))
    return []


class Sysctl(Tunable):
    """Sets files under /proc/sys."""

    name = "sysctl"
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
            recorded_as_a_pair = self._record_pair(rig, key)
            self.write(rig, key, {_path(key): value}, undo=not recorded_as_a_pair)

    def _record_pair(self, rig: Rig, key: str) -> bool:
        """For one of a pair, records whichever of the two is in use. False for any other key.

        Writing that one back restores both. It is recorded once, however many of them are set.
        """
        paths = _paths_of_pair(key)
        in_use = {path: value for path, value in self.read(rig, *paths).items() if value != "0"}
        if not in_use:
            return False
        if not any(map(rig.has_recorded, paths)):
            path, value = in_use.popitem()
            rig.record(self.name, path, value)
        return True

    def observe(self, rig: Rig) -> dict[str, str]:
        keys = [f"sysctl.{name}" for name in ALWAYS_READ]
        # Also those of the other variants, so that a comparison shows both values.
        for key in rig.options.get("varied", ()):
            if key.startswith("sysctl."):
                keys.append(key)
        files = self.read(rig, *map(_path, keys))
        return {key: files.get(_path(key), "") for key in keys}

    def same(self, key: str, asked: str, found: str) -> bool:
        return asked.split() == found.split()


CONDITION = Sysctl()
