"""Adding, checking, pausing and removing hosts."""

import re
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import Field

from runs.errors import BadInput, Conflict
from runs.models import Host, Run, audit
from runs.validation import Schema, check_name, choose_from
from workers import keys
from workers.disks import identity, scratch
from workers.errors import HostError, Trouble
from workers.hosts import copies
from workers.hosts.survey import facts_of, work_dir
from workers.rig import Rig
from workers.shell import shell_for

THIS_MACHINE = "This machine"
LOCAL = "local"  # the destination that stands for it


def this_machine() -> Host:
    """The local host. Its address is kept current, since laptops and containers change names."""
    host = Host.objects.filter(kind=Host.Kind.LOCAL).first()
    if not host:
        host = Host.objects.filter(name=THIS_MACHINE, kind=Host.Kind.IMPORTED).first()
    host = host or Host(name=THIS_MACHINE)
    host.kind, host.address = Host.Kind.LOCAL, socket.gethostname()
    host.save()
    return host


def split_destination(text: str) -> dict[str, Any]:
    found = re.fullmatch(r"(.+)@(?:\[([^]]+)\]|([^:@]+))(?::(\d{1,9}))?", text.strip())
    if not found:
        raise BadInput(f"{text!r} is not USER@ADDRESS or USER@ADDRESS:PORT")
    return {"user": found[1], "address": found[2] or found[3], "port": int(found[4] or 22)}


def draft(name: str, host: Host | None = None, **fields: Any) -> Host:
    """An SSH host, valid and unsaved. One that was known only by name keeps its results."""
    try:
        name = check_name(name)
    except ValueError as error:
        raise BadInput(fields={"name": str(error)}) from None
    namesake = Host.objects.filter(name=name).first()
    if namesake and namesake != host and (host or namesake.runnable):
        raise Conflict(fields={"name": f"there is already a host named {name!r}"})
    host = host or namesake or Host(kind=Host.Kind.SSH)
    if not host.runnable:
        host.kind = Host.Kind.SSH
    for field, value in {"name": name, **fields}.items():
        setattr(host, field, value)
    if host.listen_address and not str(host.listen_address).strip("0.:"):
        raise BadInput(fields={"listen_address": "must be one address, not all"})
    if host.jump and (host.jump.kind != Host.Kind.SSH or host.jump.pk == host.pk):
        raise BadInput(fields={"jump": "must be another host that is reached over SSH"})
    if host.pk in _hops_to(host):
        raise BadInput(fields={"jump": f"{host.jump} is itself reached through {host}"})
    try:
        host.clean_fields()
    except ValidationError as error:
        raise BadInput(fields={k: " ".join(v) for k, v in error.message_dict.items()}) from None
    return host


def _hops_to(host: Host) -> set[int]:
    """The ids of the jump hosts on the way to a host."""
    hops: set[int] = set()
    hop = host.jump
    while hop and hop.pk not in hops:
        hops.add(hop.pk)
        hop = hop.jump
    return hops


class NewHost(Schema):
    name: str
    destination: str = Field(description="USER@ADDRESS[:PORT], or local for this machine")
    fingerprint: str = Field("", description="Of its key. Without it, the error tells what is seen")
    key: str = Field("", description="A private key. Default: the site's own")
    passphrase: str = ""
    agent: bool = False
    jump: str = Field("", description="The name of a host to go through")
    work_dir: str = ""
    tool_path: str = ""
    listen_address: str = ""
    allow: list[str] = []
    scratch_device: str = ""


def add(new: NewHost, replace: bool = False) -> Host:
    """With `replace`, changes a host that exists, or accepts its new key.

    What `new` leaves out then stays as it is, and what it gives as empty is cleared.
    """
    stored = Host.named(new.name) if replace else None
    if new.destination == LOCAL:
        for name in ("fingerprint", "key", "agent", "jump", "allow", "scratch_device"):
            if getattr(new, name):
                raise BadInput(fields={name: "is only for a host that is reached over SSH"})
        return register_local(new.name, stored, **_settings(new))
    if stored and stored.kind != Host.Kind.SSH:
        raise BadInput(f"{stored} is not reached over SSH: its destination is {LOCAL}")
    host = draft(new.name, stored, **split_destination(new.destination), **_settings(new))
    if not new.fingerprint:
        shown = shown_fingerprint(host)
        raise BadInput(f"the host shows the key {shown}. If that is right, add --fingerprint")
    return register(host, new.fingerprint, new.allow, new.scratch_device)


def _settings(new: NewHost) -> dict[str, Any]:
    """The fields of a host that were given, empty ones included."""
    named = new.model_fields_set
    settings = new.model_dump(include=named & {"work_dir", "tool_path"})
    if "listen_address" in named:
        settings["listen_address"] = new.listen_address or None
    if "jump" in named:
        settings["jump"] = Host.named(new.jump) if new.jump else None
    if "key" in named:
        settings["private_key"] = keys.seal(new.key, new.passphrase) if new.key else ""
    if "agent" in named or "key" in named:  # an agent would be used in place of the new key
        settings["use_agent"] = new.agent
    return settings


def register_local(name: str, host: Host | None = None, **fields: Any) -> Host:
    """Adds the machine that benchsite runs on, or changes it, and checks it."""
    if host and host.kind == Host.Kind.SSH:
        raise BadInput(f"{host} is reached over SSH: delete it first")
    with transaction.atomic():
        local = Host.objects.filter(kind=Host.Kind.LOCAL).first()
        if local and local != host:
            raise Conflict(f"this machine is already the host {local.name!r}")
        if not local:
            fields |= {"kind": Host.Kind.LOCAL, "address": socket.gethostname()}
        host = draft(name, host, **fields)
        host.save()
        audit(f"{'changed' if local else 'added'} the host {host}")
    return check(host)


def shown_fingerprint(host: Host) -> str:
    from workers.shell import ssh

    try:
        return keys.fingerprint(ssh.host_key(host))
    except Trouble as error:
        raise BadInput(f"{host.address} port {host.port}: {error}") from None


def register(host: Host, fingerprint: str, allowed: Sequence[str] = (), device: str = "") -> Host:
    """Pins the key that has this fingerprint. Stores the host only if its check gets through."""
    try:
        key = _key_with(host, fingerprint.strip().rstrip("="))
        if key != host.host_key:  # it may be another machine, which nobody has cleared
            host.host_key, host.allowed, host.scratch_device = key, [], ""
            host.scratch_identity = None
        host.facts = _new_facts(host)
    except Trouble as error:
        raise BadInput(f"{host.user}@{host.address} port {host.port}: {error}") from None
    if allowed or device:
        _permit(host, allowed or host.allowed, device)
    host.checked_at, host.check_error, host.key_changed = timezone.now(), "", False
    audit(f"{'changed' if host.pk else 'added'} the host {host}, pinned to {keys.fingerprint(key)}")
    host.save()
    return host


def _key_with(host: Host, fingerprint: str) -> str:
    """A server has several keys, and the user may have read the fingerprint of any."""
    if not re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}", fingerprint):
        raise BadInput("the fingerprint must be SHA256: and 43 characters, as ssh-keygen -l prints")
    from workers.shell import ssh

    shown = []
    for key_type in ssh.KEY_TYPES:
        with suppress(ssh.NoSuchKeyType):
            key = ssh.host_key(host, key_type)
            if keys.fingerprint(key) == fingerprint:
                return key
            shown.append(keys.fingerprint(key))
    raise HostError(
        f"The host key's fingerprint is {shown[0] if shown else 'unreadable'}, not {fingerprint}."
    )


def check(host: Host) -> Host:
    """Never raises: what went wrong is kept with the host."""
    try:
        host.facts, host.check_error = _new_facts(host), ""
        Host.objects.filter(pk=host.pk).update(key_changed=False)  # the pinned key is back
    except Trouble as error:
        host.check_error = str(error)
    host.checked_at = timezone.now()
    host.save(update_fields=["facts", "check_error", "checked_at"])
    return host


def _new_facts(host: Host) -> dict[str, Any]:
    with closing(shell_for(host)) as shell:
        scratch.adopt(shell, host)  # it goes by the old facts
    return facts_of(host)


def allow(host: Host, permissions: Sequence[str], scratch_device: str = "") -> Host:
    """Sets all that runs may do to a host."""
    _permit(host, permissions, scratch_device)
    host.save(update_fields=["allowed", "scratch_device", "scratch_identity"])
    return host


def pause(host: Host, paused: bool) -> Host:
    """A run that has begun goes on to its end."""
    host.paused = paused
    host.save(update_fields=["paused"])
    audit(f"{'paused' if paused else 'resumed'} {host}")
    return host


@transaction.atomic
def remove(host: Host) -> None:
    """Forgets how to reach it. If it has results, they stay under its name."""
    runs = Run.objects.filter(Q(host=host) | Q(client=host))
    if unfinished := runs.filter(status__in=Run.ACTIVE).first():
        raise Conflict(
            f"The host {host} has unfinished runs of {unfinished.experiment.name!r}. "
            "Cancel them or let them end, and then delete it."
        )
    if hasattr(host, "reservation"):
        raise Conflict(f"The host {host} is not as it was before its last run: restore it first.")
    if behind := host.behind.first():
        raise Conflict(f"The host {host} is the jump host of {behind}: change that one first.")
    audit(f"deleted the host {host}")
    if runs.exists():
        Host(pk=host.pk, name=host.name).save()
    else:
        host.delete()


def delete_copy(host: Host, name: str) -> Host:
    if name not in [copy["name"] for copy in host.facts.get("copies", ())]:
        raise BadInput(f"{host} has no copy of data named {name!r}")
    if host.runs.filter(status="running", options__reuse_data=True).exists():
        raise Conflict(f"a run on {host} may be using it: try again when that has ended")
    try:
        with closing(shell_for(host)) as shell:
            copies.delete(shell, work_dir(shell, host), name)
    except Trouble as error:
        raise BadInput(str(error)) from None
    audit(f"deleted a copy of data on {host}")
    return check(host)


def shortfalls(host: Host) -> list[str]:
    """What stands in the way of the things that a host allows."""
    refusals = (host.refusal(Host.Permission(name)) for name in host.allowed)
    return [why for why in dict.fromkeys(refusals) if why]


def _permit(host: Host, permissions: Sequence[str], scratch_device: str) -> None:
    known = Host.Permission.values
    if unknown := [name for name in permissions if name not in (*known, "all", "none")]:
        raise BadInput(fields={"allowed": f"{unknown[0]!r}: {choose_from(unknown[0], known)}"})
    allowed = [name for name in known if name in permissions or "all" in permissions]
    device = (scratch_device or host.scratch_device) if "format" in allowed else ""
    if allowed and (host.kind != Host.Kind.SSH or host.facts.get("ours")):
        why = "is where benchsite runs" if host.runnable else "is known only by name"
        raise BadInput(fields={"allowed": f"{host} {why}, and is never rebooted or changed"})
    if "format" in allowed and not re.fullmatch(r"/dev/[\w./:+=@#\\-]+", device):
        raise BadInput(fields={"scratch_device": "formatting needs a device, such as /dev/sdb"})
    # The stored name may lead elsewhere by now, so giving it again leaves the pin as it is.
    pinned = host.scratch_identity if device else None
    if device and device != host.scratch_device:
        try:
            with closing(shell_for(host)) as shell:
                device, pinned = scratch.pin(Rig(shell, host, work_dir(shell, host)), device)
        except Trouble as error:
            raise BadInput(fields={"scratch_device": str(error)}) from None
    host.allowed = allowed
    host.scratch_device = device
    host.scratch_identity = pinned
    if pinned:
        device += f" ({identity.describe(pinned)})"
    audit(f"set what {host} allows: {', '.join(allowed) or 'nothing'} {device}".strip())
