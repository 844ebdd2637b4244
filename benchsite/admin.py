"""Tokens in Django's admin, and a line in the audit trail for all that is done there."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest

from benchsite.models import Token
from runs.admin import Recorded
from runs.models import audit

admin.site.site_header = admin.site.site_title = "benchsite"


@admin.register(Token)
class TokenAdmin(Recorded):
    list_display = ["id", "user", "name", "prefix", "created_at"]
    readonly_fields = ["user", "prefix", "created_at"]

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        for token in queryset:  # the admin logs these in bulk, which sends no signal
            token.revoke()


@receiver(post_save, sender=LogEntry)
def _audit_the_admin(instance: LogEntry, **_: Any) -> None:
    audit(f"in the admin: {instance}")
