"""The queue and cache of the disks under the data."""

from runs.models import Host
from workers.conditions.base import Option, Tunable, Values, agreed
from workers.disks import devices, scratch
from workers.errors import HostError
from workers.rig import Rig

TUNE = Host.Permission.TUNE
# No plan sets these, but they are asked for again after a reboot if someone set them by hand.
QUEUE = {"queue.nr_requests": "nr_requests", "queue.read_ahead_kb": "read_ahead_kb"}


class Disk(Tunable):
    order = 30
    label = "Setting the disk's queue"
    options = (
        Option("io_scheduler", "IO scheduler", r"[a-z][a-z_-]{1,30}", "mq-deadline", TUNE),
        Option(
            "write_cache",
            "Write cache",
            "write back|write through",
            "write through",
            TUNE,
            aliases={"on": "write back", "off": "write through"},
        ),
    )

    def asked(self, requested: Values) -> dict[str, str]:
        return super().asked(requested) | {key: requested[key] for key in QUEUE if key in requested}

    def _under(self, rig: Rig) -> list[str]:
        if rig.host.scratch_device and not rig.lease:  # outside a run, the disk that matters
            _, disks = devices.devices_of(rig.shell, _scratch_node(rig))
        else:
            mount = devices.mount_of(rig.shell, rig.data)
            _, disks = devices.devices_of(rig.shell, mount.source, mount.number)
        return [f"/sys/block/{disk}" for disk in disks]

    def _caches(self, rig: Rig, disks: list[str]) -> dict[str, str]:
        # Not queue/write_cache: writing that only stops the flushes, and leaves the cache on.
        files = ("cache_type", "device/scsi_disk/*/cache_type")
        return self.read(rig, *(f"{disk}/{file}" for disk in disks for file in files))

    def apply(self, rig: Rig) -> None:
        disks = self._under(rig)
        files = {
            "io_scheduler": [f"{disk}/queue/scheduler" for disk in disks],
            "write_cache": list(self._caches(rig, disks)),
            **{key: [f"{disk}/queue/{name}" for disk in disks] for key, name in QUEUE.items()},
        }
        if "io_scheduler" in rig.requested:  # each switch resets these, so they go back last
            for path, depth in self.read(rig, *(f"{d}/queue/nr_requests" for d in disks)).items():
                rig.record(self.name, path, depth)
        for key, value in self.asked(rig.requested).items():
            self.write(rig, key, dict.fromkeys(files[key], value))

    def observe(self, rig: Rig) -> dict[str, str]:
        disks = self._under(rig)
        names = ("scheduler", "write_cache", *QUEUE.values())
        queues = self.read(rig, *(f"{disk}/queue/{name}" for disk in disks for name in names))
        by_name = {n: {p: v for p, v in queues.items() if p.endswith(f"/{n}")} for n in names}
        return {
            "io_scheduler": agreed(by_name["scheduler"]),
            # Both, so that a disk and a kernel that disagree are seen to.
            "write_cache": agreed(by_name["write_cache"] | self._caches(rig, disks)),
            **{key: agreed(by_name[name]) for key, name in QUEUE.items()},
        }

    def same(self, key: str, asked: str, found: str) -> bool:
        return found in (asked, f"mq-{asked}")


def _scratch_node(rig: Rig) -> str:
    """Empty if the scratch device cannot be found, which must fail only runs that format it."""
    try:
        return scratch.locate(rig.shell, rig.host)
    except HostError:
        return ""


CONDITION = Disk()
