"""Block devices: what is under a folder, and whether one is safe to format."""

import re
from typing import NamedTuple

from workers.errors import HostError
from workers.rig import Rig
from workers.shell import Shell

# A partition, logical volume or array leads down to the disks that have queues.
_DISKS = """
disks() {
    [ -e "$1" ] || return 0
    [ -e "$1/partition" ] && set -- "$(readlink -f "$1/..")"
    for below in "$1"/slaves/*; do
        if [ -e "$below" ]; then disks "$(readlink -f "$below")"; else echo "${1##*/}"; fi
    done
}
node=/sys/dev/block/$1
[ -e "$node" ] || { [ -b "$2" ] && node=$(readlink -f "$2") && node=/sys/class/block/${node##*/}; }
[ -e "$node" ] || exit 0
node=$(readlink -f "$node") && echo "${node##*/}" && disks "$node"
"""
_INSPECT = """
[ -b "$1" ] || { echo "$1 is not a block device on the host" >&2; exit 1; }
device=$(readlink -f "$1") && node=/sys/class/block/${device##*/} || exit
read -r number <"$node/dev" || exit
for link in /dev/disk/by-id/* /dev/disk/by-partuuid/* /dev/disk/by-path/*; do
    [ "$link" -ef "$device" ] && echo "name $link"
done
for part in "$node"/*/partition; do
    [ -e "$part" ] && part=${part%/*} && echo "partition ${part##*/}"
done
for holder in "$node"/holders/*; do [ -e "$holder" ] && echo "holder ${holder##*/}"; done
while read -r _ _ id _ point rest; do
    set -- ${rest#*- }
    { [ "$id" = "$number" ] || [ "$2" -ef "$device" ]; } && echo "mounted $point"
done </proc/self/mountinfo
while read -r swap _; do [ "$swap" -ef "$device" ] && echo "swap on"; done </proc/swaps
echo "signature $(blkid -p -o value -s TYPE "$device")"
"""
_MEMBERS = {
    "LVM2_member": "an LVM physical volume",
    "linux_raid_member": "a member of a RAID array",
    "zfs_member": "a member of a ZFS pool",
    "crypto_LUKS": "an encrypted volume",
    "swap": "swap space",
}


class Mount(NamedTuple):
    point: str
    filesystem: str
    options: str
    number: str  # major:minor
    source: str


def mount_holding(path: str, mountinfo: str) -> Mount:
    mounts = []
    for line in mountinfo.splitlines():
        own, _, shared = (part.split(" ") for part in line.partition(" - "))
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), own[4])
        if f"{path}/".startswith(point.rstrip("/") + "/"):
            mounts.append(Mount(point, shared[0], f"{own[5]},{shared[2]}", own[2], shared[1]))
    return max(reversed(mounts), key=lambda mount: len(mount.point))


def mount_of(shell: Shell, folder: str) -> Mount:
    found = shell.script('cd "$1" && pwd -P && cat /proc/self/mountinfo', folder)
    return mount_holding(*found.split("\n", 1))


def devices_of(shell: Shell, source: str, number: str = "none") -> tuple[str, list[str]]:
    """The kernel's name for a device, and the disks under it. Empty for tmpfs or ZFS."""
    device, *disks = shell.script(_DISKS, number, source).split() or [""]
    return device, list(dict.fromkeys(disks))


def free_in(shell: Shell, folder: str) -> int:
    return 1024 * int(re.findall(r"(\d+) +\S+%? +/", shell.run("df", "-Pk", folder))[-1])


def size_of(shell: Shell, device: str) -> int:
    script = 'node=$(readlink -f "$1") && cat "/sys/class/block/${node##*/}/size"'
    return 512 * int(shell.script(script, device))


def scratch_name(rig: Rig, device: str) -> str:
    """A link to the device, if it is not in use. Links can move: see scratch.py before mkfs."""
    return judge(device, rig.as_root(_INSPECT, device))


def links_if_free(rig: Rig, node: str, name: str) -> list[str]:
    """The links to a device that is not in use. Otherwise HostError, which calls it `name`."""
    return _links_if_free(name, rig.as_root(_INSPECT, node))


def judge(device: str, inspection: str) -> str:
    """The name that scratch_name gives, from what the host printed about the device."""
    links = _links_if_free(device, inspection)
    return device if device in links else links[0]


def _links_if_free(device: str, inspection: str) -> list[str]:
    found: dict[str, list[str]] = {}
    for line in inspection.splitlines():
        found.setdefault(line.partition(" ")[0], []).append(line.partition(" ")[2])
    if "/" in found.get("mounted", ()):
        why = "holds the root file system"
    elif "mounted" in found:
        why = f"is mounted on {found['mounted'][0]}"
    elif "swap" in found:
        why = "is in use as swap"
    elif member := _MEMBERS.get(found["signature"][0]):
        why = f"is {member}"
    elif "holder" in found:
        why = f"is in use by {found['holder'][0]}"
    elif "partition" in found:
        why = f"has partitions ({', '.join(found['partition'])}); name one, or wipe it yourself"
    elif "name" not in found:
        why = "has no name under /dev/disk that would survive a reboot"
    else:
        return found["name"]
    raise HostError(f"{device} will not be formatted: it {why}.")
