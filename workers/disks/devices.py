"""Block devices: what is under a folder, and whether one is safe to format."""

import re
from collections import defaultdict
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
    """A line of /proc/self/mountinfo."""

    point: str
    filesystem: str
    options: str
    number: str  # major:minor
    source: str


def mount_holding(path: str, mountinfo: str) -> Mount:
    """The mount that a path lies on: the deepest one above it, and of those the latest."""
    above = []
    for line in mountinfo.splitlines():
        mount = _read_mount(line)
        if f"{path}/".startswith(mount.point.rstrip("/") + "/"):
            above.append(mount)
    return max(reversed(above), key=lambda mount: len(mount.point))


def _read_mount(line: str) -> Mount:
    of_the_mount, _, of_the_filesystem = line.partition(" - ")
    _, _, number, _, point, mount_options, *_ = of_the_mount.split(" ")
    filesystem, source, filesystem_options, *_ = of_the_filesystem.split(" ")
    point = re.sub(r"\\([0-7]{3})", _from_octal, point)  # a space is printed as \040
    return Mount(point, filesystem, f"{mount_options},{filesystem_options}", number, source)


def _from_octal(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8))


def mount_of(shell: Shell, folder: str) -> Mount:
    """The mount that a folder of the host lies on."""
    printed = shell.script('cd "$1" && pwd -P && cat /proc/self/mountinfo', folder)
    real_path, mountinfo = printed.split("\n", 1)
    return mount_holding(real_path, mountinfo)


def devices_of(shell: Shell, source: str, number: str = "none") -> tuple[str, list[str]]:
    """The kernel's name for a device, and the disks under it. Empty for tmpfs or ZFS."""
    names = shell.script(_DISKS, number, source).split()
    if not names:
        return "", []
    device, *disks = names
    return device, list(dict.fromkeys(disks))


def free_in(shell: Shell, folder: str) -> int:
    """The bytes that are free on the file system of a folder."""
    table = shell.run("df", "-Pk", folder)
    free_kib = re.findall(r"(\d+) +\S+%? +/", table)[-1]
    return 1024 * int(free_kib)


def size_of(shell: Shell, device: str) -> int:
    """The size of a block device, in bytes."""
    script = 'node=$(readlink -f "$1") && cat "/sys/class/block/${node##*/}/size"'
    sectors = int(shell.script(script, device))
    return 512 * sectors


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
    findings = defaultdict(list)
    for line in inspection.splitlines():
        kind, _, value = line.partition(" ")
        findings[kind].append(value)
    why = _why_not_free(findings)
    if why:
        raise HostError(f"{device} will not be formatted: it {why}.")
    return findings["name"]


def _why_not_free(findings: dict[str, list[str]]) -> str:
    """What forbids formatting a device, from the lines of _INSPECT by their first word."""
    if "/" in findings["mounted"]:
        return "holds the root file system"
    if findings["mounted"]:
        return f"is mounted on {findings['mounted'][0]}"
    if findings["swap"]:
        return "is in use as swap"
    signature = findings["signature"][0]
    if signature in _MEMBERS:
        return f"is {_MEMBERS[signature]}"
    if findings["holder"]:
        return f"is in use by {findings['holder'][0]}"
    if findings["partition"]:
        return f"has partitions ({', '.join(findings['partition'])}); name one, or wipe it yourself"
    if not findings["name"]:
        return "has no name under /dev/disk that would survive a reboot"
    return ""
