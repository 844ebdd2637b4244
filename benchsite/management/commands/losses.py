from typing import Any

from benchsite.management import base
from runs.analysis.wording import count
from runs.models import Triage, Watch


class Command(base.Command):
    help = "Lists the open losses of the whole site, as a worker last saw them."

    def handle(self, *_: Any, **__: Any) -> None:
        losses = Triage.objects.open().order_by("-id")
        for loss in losses:
            judged = ", ".join(filter(None, [loss.state, loss.owner, loss.link]))
            self.stdout.write(f"{loss.experiment}: {loss.summary} ({judged})")
        if not losses:
            self.stdout.write("No loss is open.")
        behind = Watch.objects.behind().count()
        if behind:
            self.say(
                f"No worker has looked yet at the newest runs of {count(behind, 'experiment')}."
            )
