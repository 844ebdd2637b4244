"""The two conditions that are shared across experiments, and so have rows of their own."""

from collections.abc import Mapping

from django.db import models
from django.urls import reverse

from runs import conditions
from runs.models.locking import shared_row


class Kernel(models.Model):
    """A kernel release, with the boot parameters that it ran under."""

    release = models.CharField(max_length=2000)
    boot_params = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["release", "boot_params"], name="kernel_unique"),
            models.CheckConstraint(condition=~models.Q(release=""), name="kernel_has_release"),
        ]

    def __str__(self) -> str:
        return f"{self.release} {self.boot_params}".strip()

    def get_absolute_url(self) -> str:
        return reverse("kernel", args=[self.pk])

    def clean(self) -> None:
        self.boot_params = conditions.boot_params(self.boot_params)

    @classmethod
    def of(cls, found: Mapping[str, str]) -> "Kernel | None":
        """The row for the kernel that these conditions name, made if need be."""
        if not found.get("kernel"):
            return None
        params = conditions.boot_params(found.get("boot_params", ""))
        return shared_row(cls, release=found["kernel"], boot_params=params)


class MountOptions(models.Model):
    """A file system, with the options that it was mounted with."""

    filesystem = models.CharField(max_length=2000)
    options = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "mount options"
        constraints = [
            models.UniqueConstraint(fields=["filesystem", "options"], name="mount_options_unique"),
            models.CheckConstraint(condition=~models.Q(filesystem=""), name="mount_has_filesystem"),
        ]

    def __str__(self) -> str:
        return f"{self.filesystem} {self.options}".strip()

    def clean(self) -> None:
        self.filesystem = self.filesystem.lower()
        self.options = conditions.mount_options(self.options)

    @classmethod
    def of(cls, found: Mapping[str, str]) -> "MountOptions | None":
        """The row for the file system that these conditions name, made if need be."""
        if not found.get("filesystem"):
            return None
        options = conditions.mount_options(found.get("mount_options", ""))
        return shared_row(cls, filesystem=found["filesystem"].lower(), options=options)
