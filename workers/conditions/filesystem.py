"""Where the data goes: a new file system on the scratch device, or a folder that is there."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runs import conditions
from runs.models import Change, Host
from runs.models.hosts import FOLDER
from workers.conditions.base import Condition, Mismatch, Option, Values
from workers.disks import devices, scratch
from workers.errors import HostError
from workers.rig import Rig

MKFS_SECONDS = 3600

# Defaults that the kernel does not print, with what it would print if they were not in force.
# ext4 needs none: it lists its own under /proc/fs.
UNPRINTED = {
    "": "async/sync atime/noatime diratime/nodiratime dev/nodev exec/noexec suid/nosuid "
    "nolazytime/lazytime strictatime/relatime/noatime",
    "xfs": "nodiscard/discard nolargeio/largeio noikeep/ikeep nogrpid/grpid sysvgroups/grpid",
    "btrfs": "barrier/nobarrier datacow/nodatacow datasum/nodatasum treelog/notreelog acl/noacl "
    "nodiscard/discard noautodefrag/autodefrag noflushoncommit/flushoncommit commit=30/commit "
    "compress=no/compress/compress-force",
}
PRINTED_AS = {"discard=sync": "discard", "dioread_lock": "nodioread_nolock", "bsdgroups": "grpid"}

_MAKERS = """IFS=:
for folder in $PATH; do for maker in "$folder"/mkfs.*; do
    [ -x "$maker" ] && echo "${maker##*.}"
done; done; true"""
# wipefs opens the device exclusively, so it also refuses one that is in use out of our sight.
_MAKE = """
device=$1 maker=mkfs.$2
shift 2
command -v "$maker" >/dev/null || { echo "The host has no $maker" >&2; exit 1; }
wipefs -aq "$device" && "$maker" "$@" "$device"
"""
_MOUNT = """
mark="benchsite mounts $2, attempt $$"
echo "$mark" >/dev/kmsg
mount -t "$3" -o "$4" "$1" "$2"
status=$?
dmesg | awk -v mark="$mark" 'seen; index($0, mark) { seen = 1 }'
[ $status = 0 ] && chown "$(stat -c %u:%g .)" "$2" && chmod 700 "$2"
"""


class Filesystem(Condition):
    order = 20
    label = "Preparing the file system"
    options = (
        Option("filesystem", "File system", r"[a-z][a-z0-9]{1,15}", "xfs"),
        Option(
            "mount_options",
            "Mount options",
            r"\w[\w.,:=+ -]{0,500}",
            "noatime,discard",
            refuses=r"\b(r?bind|move|remount|loop|offset|helper|journal_dev|device|[xX]-\w+)\b",
        ),
        Option(
            "mkfs_options",
            "mkfs options",
            r"-[\w.,:=+^ -]{1,500}",
            "-b 4096",
            refuses=r"\b(device|logdev|rtdev|name|file)\b",
        ),
        Option("data_dir", "Data folder", FOLDER, "/dev/shm"),
    )

    def survey(self, rig: Rig) -> dict[str, Any]:
        makers = set(rig.shell.script(_MAKERS).split()) - {"bfs", "cramfs", "minix", "msdos"}
        return {"filesystem": sorted(makers)}

    def objections(self, host: Host, requested: Values) -> Iterator[tuple[str, str]]:
        asked = self.asked(requested)
        if "data_dir" in asked:  # the other keys then only say what must be found there
            if "mkfs_options" in asked:
                yield "mkfs_options", "cannot go with data_dir, which is never formatted"
        elif asked and (why := host.refusal(Host.Permission.FORMAT)):
            yield next(iter(asked)), f"{why}. For a file system that is mounted, give data_dir"
        elif asked and "filesystem" not in asked:
            yield next(iter(asked)), "needs a filesystem to go with it"
        elif asked and asked["filesystem"] not in host.facts["filesystem"]:
            yield "filesystem", f"{host} has no mkfs.{asked['filesystem']}"

    def wanted(self, requested: Values, options: Mapping[str, Any]) -> bool:
        return True

    def apply(self, rig: Rig) -> None:
        if "data_dir" in rig.requested:
            rig.record(self.name, f"the folder {rig.data}", "folder")
        # No -p: a missing data_dir most likely means that its file system is not mounted.
        rig.shell.script('[ -d "$1" ] || mkdir -m 700 "$1"', rig.data)
        if "data_dir" in rig.requested or "filesystem" not in rig.requested:
            return
        if "mounted" in rig.state and _mounted(rig):
            return
        rig.record(self.name, f"the mount on {rig.data}", "mount")
        _unmount(rig)
        device = scratch.to_format(rig)
        options = mkfs_words(rig.requested["filesystem"], rig.requested.get("mkfs_options", ""))
        rig.as_root(_MAKE, device, rig.requested["filesystem"], *options, timeout=MKFS_SECONDS)
        self._mount(rig, device)

    def _mount(self, rig: Rig, device: str) -> None:
        """If the options are refused, mounts without the culprit: that shows as a mismatch."""
        asked = re.findall(r"[^,\s]+", rig.requested.get("mount_options", ""))
        without_one = [[option for option in asked if option != left] for left in asked]
        said: list[str] = []
        for options in (asked, *without_one, []):
            arguments = device, rig.data, rig.requested["filesystem"], ",".join(["rw", *options])
            done = rig.attempt_as_root(_MOUNT, *arguments, timeout=600)
            if not said or done.status == 0:
                said += re.sub(r"(?m)^\[[\d. ]+] ", "", done.out or done.err).splitlines()
            if done.status == 0:
                rig.note("mount_options", "\n".join(dict.fromkeys(said)))
                return rig.remember(mounted=True)
        raise HostError("\n".join([done.err.strip(), *said]))

    def restore(self, rig: Rig, change: Change) -> None:
        if change.before == "mount":
            _unmount(rig)
        else:
            rig.shell.run("rm", "-rf", rig.data, timeout=1800)

    def observe(self, rig: Rig) -> dict[str, str]:
        mount = devices.mount_of(rig.shell, rig.data)
        device, disks = devices.devices_of(rig.shell, mount.source, mount.number)
        options = conditions.mount_options(mount.options)
        listed = "".join(rig.shell.read(f"/proc/fs/ext4/{device}/options").values())
        defaults = set(conditions.mount_options(listed).split(",")) - set(options.split(","))
        return {
            "filesystem": mount.filesystem,
            "mount_options": options,
            "mount_defaults": ",".join(sorted(defaults)),
            # mkfs refuses what it does not know, so having got here it took these.
            "mkfs_options": rig.requested.get("mkfs_options", ""),
            "data_dir": rig.requested.get("data_dir", ""),
            "data_device": ", ".join(dict.fromkeys([device, *disks])),
            "kernel_log": rig.words("mount_options"),
        }

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        if rig.requested.get("filesystem", observed["filesystem"]) != observed["filesystem"]:
            yield Mismatch("filesystem", rig.requested["filesystem"], observed["filesystem"])
        for option in conditions.mount_options(rig.requested.get("mount_options", "")).split(","):
            if option and not in_force(option, observed):
                found, log = observed.get("mount_options", ""), observed.get("kernel_log", "")
                yield Mismatch("mount_options", option, found, log)


def mkfs_words(filesystem: str, asked: str) -> list[str]:
    """Left to itself, ext4 writes its inode tables in the background, during the measurement."""
    if filesystem not in ("ext3", "ext4"):
        return asked.split()
    extended = r"(?:^|\s)-E\s*(\S+)"  # only the last -E counts, and in it the last of each name
    merged = ",".join(["lazy_itable_init=0", *re.findall(extended, asked)])
    return [*re.sub(extended, "", asked).split(), "-E", merged]


def in_force(option: str, observed: Values) -> bool:
    name = re.escape(option.partition("=")[0])
    # Some kernels go on printing an option that they say they ignore.
    if re.search(rf"(?i)ignor.*\b{name}\b|\b{name}\b.*ignor", observed.get("kernel_log", "")):
        return False
    shown = f"{observed.get('mount_options', '')},{observed.get('mount_defaults', '')}".split(",")
    printed = PRINTED_AS.get(option, option)
    # The kernel fills in what was left open: compress=zstd becomes compress=zstd:3.
    if any(re.fullmatch(rf"{re.escape(printed)}([=:].*)?", each) for each in shown):
        return True
    names = {each.partition("=")[0] for each in shown}
    defaults = f"{UNPRINTED['']} {UNPRINTED.get(observed['filesystem'], '')}".split()
    return any(
        default == option and not names & set(opposites)
        for default, *opposites in (entry.split("/") for entry in defaults)
    )


def _mounted(rig: Rig) -> bool:
    return devices.mount_of(rig.shell, rig.data).point == rig.data


def _unmount(rig: Rig) -> None:
    rig.as_root('! mountpoint -q "$1" || umount "$1"', rig.data, timeout=1800)


CONDITION = Filesystem()
