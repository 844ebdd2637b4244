"""What tells one block device from all others, whatever it is called after the next boot.

Neither /dev/nvme0n2 nor a link under /dev/disk will do. The first goes by the order of discovery.
Of the second, udev makes one nvme-MODEL_SERIAL for all namespaces of a controller, and it moves.
"""

import re
from collections.abc import Mapping

from workers.shell import Shell

# What a device reports of itself, by kind: {"eui": "0025...", "serial": "S4EW...", "nsid": "2"}.
Identity = dict[str, str]

# These place a namespace on its controller and a partition on its disk. They identify nothing.
POSITIONS = ("nsid", "start")

_WWID_FILES = ("wwid", "device/wwid")  # NVMe, SCSI and SATA
_OTHER_FILES = {
    "nsid": "nsid",
    "serial": "serial",  # virtio
    "device/serial": "serial",  # NVMe, MMC
    "device/uuid": "uuid",  # persistent memory
    "dm/uuid": "dm_uuid",
}
_SCSI_SERIAL_FILE = "device/vpd_pg80"
_DISK_FILES = ("dev", _SCSI_SERIAL_FILE, *_WWID_FILES, *_OTHER_FILES)
FILES = (
    *(f"/sys/block/*/{file}" for file in _DISK_FILES),
    "/sys/block/*/*/start",
    "/sys/block/*/*/dev",
    "/run/udev/data/b*",
)


def read(shell: Shell) -> dict[str, Identity]:
    """The identity of each disk and partition of a host, by its path in /dev."""
    return parse(shell.read(*FILES))


def parse(files: Mapping[str, str]) -> dict[str, Identity]:
    """The identities that the texts of FILES give. A hidden NVMe path has no `dev`."""
    identities = {}
    for path in files:
        disk = re.fullmatch(r"/sys/block/([^/]+)/dev", path)
        partition = re.fullmatch(r"/sys/block/([^/]+)/([^/]+)/start", path)
        if disk:
            identities[_node(disk[1])] = _of_disk(files, disk[1])
        elif partition:
            identities[_node(partition[2])] = _of_partition(files, partition[1], partition[2])
    return identities


def identifies(identity: Identity) -> bool:
    """Whether a device reports anything of its own."""
    return any(kind not in POSITIONS for kind in identity)


def same(stored: Identity, present: Identity) -> bool:
    """Whether two identities are of one device: all that both report agrees.

    Runs boot other kernels, and one kernel may show a kind of WWID that another hides.
    """
    if any(stored.get(kind) != present.get(kind) for kind in POSITIONS):
        return False
    common = {kind: value for kind, value in stored.items() if kind in present}
    return identifies(common) and common.items() <= present.items()


def describe(identity: Identity) -> str:
    """An identity as one line for people."""
    return ", ".join(f"{kind} {value}" for kind, value in sorted(identity.items()))


def spelled_by(link: str, identity: Identity) -> Identity:
    """The part of a device's identity that udev made a link of. Others may share that part."""
    if not link.startswith("/dev/disk/"):
        return {}
    name = re.sub(r"-part\d+$", "", link.rpartition("/")[2])
    spelled = {}
    for kind, value in identity.items():
        if kind not in POSITIONS and _letters(value) in _letters(name):
            spelled[kind] = value
    if "serial" in spelled and "nsid" in identity:
        start, _, nsid = name.rpartition("_")
        if nsid == identity["nsid"] and _letters(start).endswith(_letters(spelled["serial"])):
            spelled["nsid"] = nsid
    return spelled


def names_the_controller(link: str, identity: Identity) -> bool:
    """Whether a link to an NVMe namespace would fit any other namespace of its controller."""
    return "nsid" in identity and set(spelled_by(link, identity)) == {"serial"}


def _of_disk(files: Mapping[str, str], disk: str) -> Identity:
    """What a whole disk reports of itself. `files` has the text of the host's files, by path."""
    folder = f"/sys/block/{disk}"
    identity = {}
    for file in _WWID_FILES:
        kind, _, value = files.get(f"{folder}/{file}", "").partition(".")
        # For a namespace without a WWID, the kernel makes up nvme.* from the serial and the nsid.
        if kind.isalnum() and kind != "nvme":
            identity[kind] = value
    page = files.get(f"{folder}/{_SCSI_SERIAL_FILE}")
    if page:
        identity["serial"] = page[4:]  # after the page's header
    for file, kind in _OTHER_FILES.items():
        value = files.get(f"{folder}/{file}", "")
        if value:
            identity[kind] = value
    if disk.startswith("md"):
        identity["md_uuid"] = _from_udev(files, folder, "MD_UUID")
    return _tidied(identity)


def _of_partition(files: Mapping[str, str], disk: str, partition: str) -> Identity:
    folder = f"/sys/block/{disk}/{partition}"
    identity = _of_disk(files, disk)
    identity["start"] = files[f"{folder}/start"]
    identity["partuuid"] = _from_udev(files, folder, "ID_PART_ENTRY_UUID")
    return _tidied(identity)


def _from_udev(files: Mapping[str, str], folder: str, key: str) -> str:
    number = files.get(f"{folder}/dev")
    record = files.get(f"/run/udev/data/b{number}", "")
    line = re.search(rf"(?m)^E:{key}=(.*)", record)
    return line[1] if line else ""


def _tidied(identity: Identity) -> Identity:
    """An identity without padding, which kernels print differently, or blank or zero values."""
    tidied = {}
    for kind, value in identity.items():
        words = re.findall(r"[!-~]+", value.replace("\\0", " "))
        text = " ".join(words)
        if text.strip("0-: "):
            tidied[kind] = text
    return tidied


def _node(kernel_name: str) -> str:
    return "/dev/" + kernel_name.replace("!", "/")


def _letters(text: str) -> str:
    """What udev leaves alone when it makes a link of a text."""
    return re.sub(r"[^a-z0-9]", "", text.lower())
