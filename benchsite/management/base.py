"""What all our commands share."""

import fcntl
import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from runs.errors import BadInput
from runs.reporting.question import Query


class Command(BaseCommand):
    """A command that migrates first, and ends in one plain line if its input is bad."""

    requires_system_checks: list[str] = []  # they would import the whole site for every command
    uses_database = True

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.uses_database:
                migrate()
            return super().execute(*args, **options)
        except BadInput as error:
            raise CommandError(error) from None
        except UnicodeEncodeError:
            raise CommandError("an argument is not valid UTF-8") from None
        except OperationalError as error:
            raise CommandError(f"the database cannot be used: {error}") from None
        except BrokenPipeError:  # as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)

    def say(self, text: str) -> None:
        """Prints progress or a warning to standard error. Results go to standard output."""
        self.stderr.write(text, style_func=str)


def add_flags(parser: ArgumentParser, schema: type[Query]) -> None:
    """Gives a command a flag for each parameter of a question."""
    for name, field in schema.model_fields.items():
        action = "store"
        if schema.takes_many(name):
            action = "append"
        parser.add_argument(f"--{name.replace('_', '-')}", action=action, help=field.description)


def migrate() -> None:
    """Brings the database up to date. Of several commands that start at once, one does it."""
    with (settings.HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if connection.vendor == "postgresql":  # workers on other machines may be starting too
                connection.cursor().execute("SELECT pg_advisory_lock(1)")
            call_command("migrate", verbosity=0, skip_checks=True)
            if connection.vendor == "postgresql":
                connection.cursor().execute("SELECT pg_advisory_unlock(1)")
