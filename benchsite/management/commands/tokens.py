from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from benchsite.management import base
from benchsite.models import Token
from runs.errors import BadInput


class Command(base.Command):
    help = "Lists a user's API tokens with their ids, or revokes one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--revoke", type=int, metavar="ID")

    def handle(self, *_: Any, user: str, revoke: int | None, **__: Any) -> None:
        if not User.objects.filter(username=user).exists():
            raise BadInput(f"there is no user {user!r}")
        tokens = Token.objects.filter(user__username=user).order_by("id")
        if revoke is None:
            for token in tokens:
                self.stdout.write(f"{token.pk}\t{token.created_at:%Y-%m-%d %H:%M}\t{token.label}")
            return
        chosen = tokens.filter(pk=revoke).first()
        if chosen is None:
            raise BadInput(f"the user {user!r} has no token {revoke}")
        self.stdout.write(f"Revoked the {chosen}.")
        chosen.revoke()
