"""Profiles, from which flame graphs are drawn."""

import zlib

from django.db import models
from django.urls import reverse

from runs.analysis.stacks import KINDS, Kind
from runs.models.runs import Run
from runs.results import Cell
from runs.validation import NAME_LENGTH


class Profile(models.Model):
    """Folded stacks of one cell, from a pass that no reported number comes from."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="profiles")
    test = models.CharField(max_length=NAME_LENGTH)
    threads = models.PositiveIntegerField(null=True)
    kind = models.CharField(max_length=20)
    packed = models.BinaryField()
    scale = models.FloatField(null=True)  # from its weights to its kind's unit; unknown if uploaded
    note = models.TextField(blank=True)  # what the host could not give, and why
    empty = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.about.title}: {Cell(self.test, self.threads)}"

    def get_absolute_url(self) -> str:
        return reverse("profile", args=[self.pk])

    @property
    def about(self) -> Kind:
        return KINDS[self.kind]

    @property
    def folded(self) -> str:
        return zlib.decompress(self.packed).decode()
