"""Tokens and sign-in links, and the records by which a request that comes twice acts once."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from benchsite.access import OPERATORS
from runs.models import audit


def _new_secret() -> str:
    return secrets.token_hex(20)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Secret(models.Model):
    """A way to sign in without a password. Only a hash of its secret is stored."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    user = models.ForeignKey(User, models.CASCADE)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} of {self.user}"

    @classmethod
    def issue(cls, user: User) -> str:
        """Makes one for a user, and returns its secret. Nobody can read that again."""
        secret = _new_secret()
        cls._default_manager.create(user=user, digest=_digest(secret))
        return secret


class Token(Secret):
    """What a script sends to the API, to act as its user."""

    NAME_LENGTH = 100
    PREFIX_LENGTH = 6  # of 40 characters: enough to tell tokens apart, and no help in guessing

    name = models.CharField(max_length=NAME_LENGTH, blank=True, default="")
    prefix = models.CharField(max_length=PREFIX_LENGTH, blank=True, default="", editable=False)

    def __str__(self) -> str:
        return f"token {self.label} of {self.user}"

    @property
    def label(self) -> str:
        """What tells this token from the user's others. Those of release 0.1.0 have no prefix."""
        if self.prefix:
            mark = f"{self.prefix}…"
        else:
            mark = f"number {self.pk}"
        if self.name:
            return f"{self.name} ({mark})"
        return mark

    @classmethod
    def issue(cls, user: User, name: str = "") -> str:
        secret = _new_secret()
        prefix = secret[: cls.PREFIX_LENGTH]
        token = cls.objects.create(user=user, digest=_digest(secret), name=name, prefix=prefix)
        audit(f"made the {token}")
        return secret

    def revoke(self) -> None:
        audit(f"revoked the {self}")
        self.delete()

    @classmethod
    def owner(cls, secret: str) -> User | None:
        """The active user who has this token, if any.

        It is plain SQL, since the ORM took a sixth of a post's time over this. It also fetches
        `operates`, which saves role_of() a query.
        """
        query = """
            SELECT u.*, EXISTS (
                SELECT 1 FROM auth_user_groups m JOIN auth_group g ON g.id = m.group_id
                WHERE m.user_id = u.id AND g.name = %s
            ) AS operates
            FROM auth_user u JOIN benchsite_token t ON t.user_id = u.id
            WHERE t.digest = %s AND u.is_active"""
        return next(iter(User.objects.raw(query, [OPERATORS, _digest(secret)])), None)


class SignInLink(Secret):
    """A link that signs its user in once."""

    LASTS = timedelta(days=1)

    @classmethod
    def replace(cls, user: User) -> str:
        """The secret of a new link. Earlier ones end, since they linger in scrollback and logs."""
        cls.objects.filter(user=user).delete()
        audit(f"made a sign-in link for {user}")
        return cls.issue(user)

    @classmethod
    def redeem(cls, secret: str) -> User | None:
        """Uses up a link, and returns its user. None if it is unknown, used or too old."""
        fresh = cls.objects.filter(created_at__gt=timezone.now() - cls.LASTS, user__is_active=True)
        link = fresh.filter(digest=_digest(secret)).first()
        if not link:
            return None
        deleted, _ = cls.objects.filter(pk=link.pk).delete()
        if not deleted:  # another request has just used it
            return None
        return link.user


class Answer(models.Model):
    """What a POST with an Idempotency-Key was told, stored together with what it did.

    Only a server of 0.1.0 that died at work left one without a status.
    """

    LASTS = timedelta(days=7)

    key = models.CharField(max_length=64, primary_key=True)  # a digest, with the user
    request = models.CharField(max_length=64)  # a digest
    status = models.PositiveSmallIntegerField(null=True)
    body = models.BinaryField()
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class SentForm(models.Model):
    """A form that a page has posted. Without a destination, it is still being carried out."""

    LASTS = timedelta(days=7)

    digest = models.CharField(max_length=64, primary_key=True)
    destination = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
