from argparse import ArgumentParser
from typing import Any

from benchsite.access import Role, user_named
from benchsite.management import base
from benchsite.models import Token
from benchsite.pages.accounts import TokenForm
from benchsite.pages.forms import cleaned


class Command(base.Command):
    help = "Prints a new API token. A new user is an operator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--name", default="", help="what it is for, to tell it from others")

    def handle(self, *_: Any, user: str, name: str = "", **__: Any) -> None:
        name = cleaned(TokenForm({"name": name}))["name"]
        self.stdout.write(Token.issue(user_named(user, Role.OPERATOR), name))
