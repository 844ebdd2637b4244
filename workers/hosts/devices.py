"""Released names that live in `workers.disks.devices`."""

from workers.disks.devices import (
    Mount,
    devices_of,
    free_in,
    judge,
    mount_holding,
    mount_of,
    scratch_name,
    size_of,
)

__all__ = [
    "Mount",
    "devices_of",
    "free_in",
    "judge",
    "mount_holding",
    "mount_of",
    "scratch_name",
    "size_of",
]
