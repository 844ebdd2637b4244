import os
import socket
import struct
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import transaction

from benchsite.buffering import CLIENTS
from benchsite.management import base, processes
from benchsite.management.commands.sign_in_link import FIRST_USER, link_for
from benchsite.management.following import left_running
from runs.errors import BadInput
from runs.models import Host, Site
from runs.studies import load_studies
from workers.hosts import registry


def _give_up_on_silent_clients(listener: socket.socket) -> None:
    """Sets the timeouts that each connection inherits. gunicorn's threads would wait for ever."""
    timeval = struct.pack("ll", settings.CLIENT_SECONDS, 0)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)


class Command(base.Command):
    help = "Migrates, then runs the web server and a worker until stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--listen", default="127.0.0.1", help="another needs BENCHSITE_URL")
        parser.add_argument("--no-worker", action="store_true", help="if workers run elsewhere")

    def handle(self, *_: Any, port: int, listen: str, no_worker: bool, **__: Any) -> None:
        if listen != "127.0.0.1" and not settings.SITE_URL:
            raise BadInput(
                "--listen needs BENCHSITE_URL, which decides who may read without sign-in"
            )
        stopping = processes.told_to_stop()
        try:
            listener = socket.create_server((listen, port))
        except (OSError, OverflowError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (")[0]
            raise BadInput(f"cannot listen on port {port}: {reason}. Try another --port") from None
        _give_up_on_silent_clients(listener)
        web = ["gunicorn", "benchsite.wsgi:buffered", f"--bind=fd://{listener.fileno()}"]
        web += [f"--threads={CLIENTS}"]
        web += ["--log-level=warning", "--graceful-timeout=2", "--no-control-socket"]
        address = settings.SITE_URL or f"http://127.0.0.1:{listener.getsockname()[1]}"
        os.environ["BENCHSITE_SERVED_AT"] = address  # for the links in the worker's notices
        self.furnish()
        children = [processes.Child(web, [listener.fileno()])]
        if not no_worker:
            children.append(processes.Child(processes.WORKER))
        try:
            self.stdout.write(f"benchsite is at {address}/ and keeps its data in {settings.HOME}")
            self.stdout.write(f"Sign in with this one-time link: {link_for(FIRST_USER, address)}")
            self.stdout.flush()
            while not stopping.wait(2):
                for child in children:
                    if child.ended:
                        self.say(f"{' '.join(child.argv[2:4])} has ended. Starting it again.")
                        child.start()
        finally:
            processes.stop(*children)
        self.say(left_running() or "Stopped.")

    def furnish(self) -> None:
        """Gives a new site the studies and this machine as a host, and checks that host.

        They are added only once, so that what was deleted stays deleted.
        """
        with transaction.atomic():
            if Site.objects.filter(pk=Site.get().pk, furnished=False).update(furnished=True):
                load_studies()
            elif not Host.objects.filter(kind=Host.Kind.LOCAL).exists():
                return
        host = registry.check(registry.this_machine())
        if host.check_error:
            self.say(f"This machine cannot run benchmarks: {host.check_error}")
        elif host.facts["missing"]:
            missing = " and ".join(host.facts["missing"])
            advice = f"To run benchmarks, this machine still needs {missing}."
            if host.facts["install"]:
                advice += f" Install with: {host.facts['install']}"
            self.say(advice)
