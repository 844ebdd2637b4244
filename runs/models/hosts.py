"""Hosts, the commands that may run on them, and the site that they belong to."""

import shlex
from enum import StrEnum
from typing import Literal

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse

from runs.errors import BadInput
from runs.models.stored import HostFacts
from runs.placeholders import check_line
from runs.validation import NAME_LENGTH, choose_from, one_line

# The databases' own install scripts break on anything else, and PATH has no quoting.
FOLDER = r"(/(?!\.\.?(/|:|\Z))[\w.+-]+)+/?"


class Host(models.Model):
    """A machine that runs benchmarks, or that imported results name."""

    class Kind(models.TextChoices):
        SSH = "ssh", "Reached over SSH"
        LOCAL = "local", "The machine that benchsite runs on"
        IMPORTED = "imported", "Known only by name"

    class Permission(models.TextChoices):
        REBOOT = "reboot", "reboots"
        FORMAT = "format", "formatting"
        TUNE = "tune", "changes to tunables"
        DROP_CACHES = "drop-caches", "dropping caches"

    class Hold(StrEnum):
        """A reason why no run starts on a host. Each reads as the rest of "The host ..."."""

        KEY_CHANGED = "shows another host key, which an administrator must accept"
        OUT_OF_SERVICE = "is out of service"
        PAUSED = "is paused"

    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.IMPORTED)
    # For the local host, the name of the machine: only workers there may run on it.
    address = models.CharField(
        max_length=255,
        blank=True,
        validators=[RegexValidator(r"\A[\w.:%-]+\Z", "Enter a host name or an IP address.")],
    )
    port = models.PositiveIntegerField(
        default=22, validators=[MinValueValidator(1), MaxValueValidator(65535)]
    )
    user = models.CharField(
        max_length=100,
        blank=True,
        validators=[RegexValidator(r"\A[\w.@$\\-]+\Z", "Enter a user name.")],
    )
    host_key = models.TextField(blank=True, help_text="The pinned public key of its SSH server.")
    private_key = models.TextField(blank=True, editable=False)  # encrypted; empty for the site's
    use_agent = models.BooleanField(default=False)  # the worker's SSH agent, in place of a key
    jump = models.ForeignKey("self", models.PROTECT, related_name="behind", null=True, blank=True)
    listen_address = models.GenericIPAddressField(
        "address for clients",
        null=True,
        blank=True,
        help_text="Where a client machine reaches it. Default: where benchsite does.",
    )
    work_dir = models.CharField(
        "work folder",
        max_length=60,  # a socket's whole path must fit in 107 bytes
        blank=True,
        validators=[
            RegexValidator(rf"(?a)\A{FOLDER}\Z", "Enter an absolute path, without spaces.")
        ],
        help_text="Holds the data of each run while it lasts. Default: /var/tmp/benchsite-UID.",
    )
    tool_path = models.CharField(
        "tool folders",
        max_length=500,
        blank=True,
        validators=[RegexValidator(rf"(?a)\A{FOLDER}(:{FOLDER})*\Z", "Enter paths as in PATH.")],
        help_text="Searched before PATH, such as /opt/mysql/bin. Separate them with colons.",
    )
    # Not for the admin's form: allowing checks the host and the device first.
    allowed = models.JSONField(default=list, editable=False)
    scratch_device = models.TextField(blank=True, editable=False)
    # What the device reports of itself. Null: stored by 0.1.0, and not looked at since.
    # Empty: looked at, and the link that 0.1.0 stored did not single out one device.
    scratch_identity = models.JSONField(null=True, editable=False)
    paused = models.BooleanField(default=False)
    key_changed = models.BooleanField(default=False, editable=False)  # and nobody has accepted it
    announced = models.TextField(blank=True, editable=False)  # the trouble that was last told of

    facts: "models.JSONField[HostFacts, HostFacts]" = models.JSONField(
        default=dict, blank=True, editable=False
    )
    checked_at = models.DateTimeField(null=True, editable=False)
    check_error = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(condition=~Q(name=""), name="host_has_name"),
            models.CheckConstraint(
                condition=Q(kind__in=["local", "imported"])
                | Q(kind="ssh") & ~Q(address="") & ~Q(user="") & ~Q(host_key=""),
                name="ssh_host_is_pinned",
                violation_error_message="An SSH host needs an address, a user and a host key.",
            ),
            models.UniqueConstraint(fields=["kind"], condition=Q(kind="local"), name="one_local"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("host", args=[self.pk])

    @classmethod
    def named(cls, name: str) -> "Host":
        """The host of that name, if it can run benchmarks. Otherwise BadInput."""
        known = cls.objects.exclude(kind=cls.Kind.IMPORTED).in_bulk(field_name="name")
        if name not in known:
            raise BadInput(f"there is no host {name!r}: {choose_from(name, known)}")
        return known[name]

    @property
    def runnable(self) -> bool:
        return self.kind != self.Kind.IMPORTED

    @property
    def hold(self) -> Hold | Literal[""]:
        """Why no run starts here, other than that one is running. Empty if runs may start."""
        if self.key_changed:
            return self.Hold.KEY_CHANGED
        reservation = getattr(self, "reservation", None)
        if reservation and reservation.problem:
            return self.Hold.OUT_OF_SERVICE
        if self.paused:
            return self.Hold.PAUSED
        return ""

    @property
    def scratch_remedy(self) -> str:
        """How an administrator names the scratch device again."""
        command = shlex.join(["benchsite", "allow", self.name, *self.allowed])
        return (
            "An administrator must name the device as lsblk does, on the host's page or with: "
            f"{command} --scratch-device /dev/NAME"
        )

    @property
    def scratch_doubt(self) -> str:
        """Why a scratch device without an identity is not formatted."""
        return (
            f"{self} knows its scratch device only as {self.scratch_device}, "
            f"which may not be the device that was meant. {self.scratch_remedy}"
        )

    def choices_for(self, key: str) -> list[str]:
        """The values that the last check found for a plan's key, such as the installed kernels."""
        choices = self.facts.get(key)
        return choices if isinstance(choices, list) else []

    def refusal(self, permission: Permission) -> str:
        """Why runs may not do this here, as of the last check. Empty if they may."""
        if self.kind == self.Kind.LOCAL or self.facts.get("ours"):
            return f"{self} is where benchsite runs, so it never allows {permission.label}"
        if permission not in self.allowed:
            return f"{self} does not allow {permission.label} until an administrator says so"
        if self.facts.get("no_root"):
            return f"{self} gives no root through sudo -n ({self.facts['no_root']})"
        if permission == self.Permission.FORMAT and self.scratch_identity == {}:
            return self.scratch_doubt
        if permission == self.Permission.REBOOT and not self.facts.get("boot_method"):
            return f"{self} has neither a GRUB that can boot once, nor kexec"
        return ""


class Registered(models.Model):
    """A command that plans may run on any host, as the workload `command`."""

    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    line = models.TextField(
        max_length=10_000,
        help_text="Words as in a shell, with placeholders such as {threads} and {socket}.",
    )

    class Meta:
        verbose_name = "registered command"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            check_line(one_line(self.line))
        except ValueError as error:
            raise ValidationError({"line": str(error)}) from None


class Site(models.Model):
    """The one row of state that belongs to the installation as a whole."""

    private_key = models.TextField(blank=True)  # encrypted
    emails = models.TextField(blank=True)  # whom to tell, with commas
    webhook = models.TextField(blank=True)  # encrypted, since its address is often its secret
    furnished = models.BooleanField(default=False)  # the studies were loaded once

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_site")]

    def __str__(self) -> str:
        return "benchsite"

    @classmethod
    def get(cls) -> "Site":
        site, _ = cls.objects.get_or_create(id=1)
        return site
