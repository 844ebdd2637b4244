from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from benchsite.access import Role, user_named
from benchsite.management import base
from benchsite.models import SignInLink

FIRST_USER = "admin"


def link_for(name: str, address: str) -> str:
    """A new sign-in link for the user of this name, who is made if need be."""
    role_if_new = Role.OPERATOR
    if name == FIRST_USER:
        role_if_new = Role.ADMINISTRATOR
    user = user_named(name, role_if_new)
    return f"{address}/sign-in/{SignInLink.replace(user)}/"


class Command(base.Command):
    help = "Prints a link that signs a user in, once, within a day. A new user is an operator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", nargs="?", default=FIRST_USER)
        parser.add_argument("--port", type=int, default=8000, help="the one that serve was given")

    def handle(self, *_: Any, user: str, port: int, **__: Any) -> None:
        self.stdout.write(link_for(user, settings.SITE_URL or f"http://127.0.0.1:{port}"))
