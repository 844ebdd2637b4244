"""The one device that runs may format: pinned when it is named, and found again by identity."""

import re
from collections import Counter

from runs.models import Host, audit
from workers.disks import devices, identity
from workers.disks.identity import Identity
from workers.errors import HostError
from workers.rig import Rig
from workers.shell import Shell


def pin(rig: Rig, device: str) -> tuple[str, Identity]:
    """The name and identity to store for a device. HostError if it is not safe to format."""
    node = _resolve(rig.shell, device)
    links = devices.links_if_free(rig, node, device)
    present = identity.read(rig.shell)
    why = _doubt(device, node, present)
    if why:
        raise HostError(f"{device} will not be formatted: it {why}.")
    pinned = present[node]
    if device in links:
        return device, pinned
    for link in links:
        if not identity.names_the_controller(link, pinned):
            return link, pinned
    return links[0], pinned


def adopt(shell: Shell, host: Host) -> None:
    """Gives an identity to a scratch device that 0.1.0 stored by its link alone.

    Call it before the host's facts are renewed. It is tried once: a link that was in doubt
    does not become trustworthy when the other device that it may have meant goes away.
    """
    if not host.scratch_device or host.scratch_identity is not None:
        return
    adopted = _identity_behind_link(shell, host)
    unpinned = Host.objects.filter(
        pk=host.pk, scratch_device=host.scratch_device, scratch_identity__isnull=True
    )
    if unpinned.update(scratch_identity=adopted) and adopted:
        audit(f"pinned {host.scratch_device} on {host} to {identity.describe(adopted)}")
    host.refresh_from_db(fields=["scratch_device", "scratch_identity"])


def locate(shell: Shell, host: Host) -> str:
    """The path in /dev that the host's scratch device has now."""
    adopt(shell, host)
    if not host.scratch_identity:
        raise HostError(f"{host.scratch_doubt}.")
    matches = _matching(host.scratch_identity, identity.read(shell))
    if len(matches) == 1:
        return matches[0]
    if matches:
        problem = f"cannot be told apart: {' and '.join(matches)} each report"
    else:
        problem = "is not there: no device reports"
    raise HostError(
        f"The scratch device {host.scratch_device} {problem} "
        f"{identity.describe(host.scratch_identity)}. Nothing was formatted. {host.scratch_remedy}."
    )


def to_format(rig: Rig) -> str:
    """The path to give mkfs, right now. HostError unless it is the pinned device, and free."""
    host = rig.host
    # The run read its host before a reboot, and an administrator has had minutes since.
    host.refresh_from_db(fields=["allowed", "scratch_device", "scratch_identity"])
    why = host.refusal(Host.Permission.FORMAT)
    if why:
        raise HostError(f"{why}.")
    node = locate(rig.shell, host)
    devices.links_if_free(rig, node, node)
    return node


def _resolve(shell: Shell, device: str) -> str:
    return shell.run("readlink", "-m", device).strip()


def _matching(stored: Identity, present: dict[str, Identity]) -> list[str]:
    return [node for node in present if identity.same(stored, present[node])]


def _doubt(name: str, node: str, present: dict[str, Identity]) -> str:
    """Why a name, which leads to this node now, does not single out one device for good."""
    own = present.get(node, {})
    if not identity.identifies(own):
        return (
            "reports no WWID, serial or UUID, so a run could take another disk for it. "
            "Give it a serial, or make a partition on it and name that"
        )
    twins = [other for other in _matching(own, present) if other != node]
    if twins:
        return f"cannot be told from {twins[0]}: both report {identity.describe(own)}"
    spelled = identity.spelled_by(name, own)
    if spelled:
        for other, reported in present.items():
            fits_the_link = spelled.items() <= reported.items()
            if fits_the_link and _disk_of(reported) != _disk_of(own):
                return (
                    f"is a link that moves between {node} and {other}. "
                    "Name the one that you mean as lsblk does"
                )
    return ""


def _disk_of(device: Identity) -> Identity:
    return {kind: value for kind, value in device.items() if kind not in ("start", "partuuid")}


def _identity_behind_link(shell: Shell, host: Host) -> Identity:
    """The identity of the stored link's device. Empty if the link may have meant another."""
    link = host.scratch_device
    if not link.startswith(("/dev/disk/by-id/", "/dev/disk/by-partuuid/")):
        return {}  # by-path names a slot, whatever is in it
    node = _resolve(shell, link)
    present = identity.read(shell)
    if _doubt(link, node, present):
        return {}
    own = present[node]
    if identity.names_the_controller(link, own):
        was_alone = own["nsid"] == "1" and not _had_several_namespaces(host)
        if not was_alone:
            return {}
    return own


def _had_several_namespaces(host: Host) -> bool:
    """Whether the host's last check saw a controller with more than one namespace."""
    namespaces: Counter[str] = Counter()
    for disk in host.facts.get("disks", ()):
        name = re.fullmatch(r"(nvme\d+)n\d+", disk["name"])
        if name:
            namespaces[name[1]] += 1
    return any(count > 1 for count in namespaces.values())
