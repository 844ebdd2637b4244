from argparse import ArgumentParser
from typing import Any

from benchsite.management import base
from runs.errors import BadInput
from runs.models import Delivery, Site
from workers import notices


class Command(base.Command):
    help = "Shows or sets where notices go, and says how the last ones fared."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--emails", help="addresses with commas; empty for none")
        parser.add_argument("--webhook", metavar="URL", help="empty for none")
        parser.add_argument("--test", action="store_true", help="send a notice now")

    def handle(
        self, *_: Any, emails: str | None, webhook: str | None, test: bool, **__: Any
    ) -> None:
        if emails is not None:
            notices.configure(emails, webhook)
        elif webhook is not None:
            notices.configure(Site.get().emails, webhook)
        if test:
            failures = [str(delivery) for delivery in notices.send_test() if delivery.problem]
            if failures:
                raise BadInput("\n".join(failures))
        site = Site.get()
        self.stdout.write(f"Email addresses: {site.emails or 'none'}")
        self.stdout.write(f"Webhook: {'set' if site.webhook else 'none'}")
        for delivery in Delivery.objects.order_by("channel"):
            self.stdout.write(str(delivery))
