"""Ends every way in that a user has, when the user is deactivated."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils import timezone

from benchsite.models import SignInLink, Token


@receiver(pre_save, sender=User)
def _when_activity_changes(instance: User, **_: Any) -> None:
    """Ends a user's ways in. It is a signal, since Django's admin changes users too.

    Reactivation counts as well, for users whom release 0.1.0 deactivated and left their secrets.
    """
    if User.objects.filter(pk=instance.pk).exclude(is_active=instance.is_active).exists():
        end_all(instance)


def end_all(user: User) -> None:
    """Deletes a user's sign-in links, tokens and sessions."""
    SignInLink.objects.filter(user=user).delete()
    for token in Token.objects.filter(user=user):
        token.revoke()
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
