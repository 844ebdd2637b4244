from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from benchsite.management import base
from benchsite.management.following import follow
from runs.analysis.wording import count, duration
from runs.errors import BadInput
from runs.importing.reading import read_text
from runs.models import Run
from workers.plans.launch import enqueue, preview
from workers.plans.schema import MAX_PLAN_BYTES, read_toml
from workers.queue import any_worker


class Command(base.Command):
    help = "Queues the runs of a TOML plan."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")
        parser.add_argument("--wait", action="store_true", help="exit 0 only if all runs succeed")
        parser.add_argument("--dry-run", action="store_true", help="only check the plan")

    def handle(self, *_: Any, plan: str, wait: bool, dry_run: bool, **__: Any) -> None:
        data = read_toml(read_text(plan, MAX_PLAN_BYTES))
        variants = data.get("variants")
        for level in (data, *(variants if isinstance(variants, list) else ())):
            if isinstance(level, dict) and "config_file" in level:
                file = Path(plan).parent / str(level.pop("config_file"))
                level["config"] = read_text(file, MAX_PLAN_BYTES)
        seen = preview(data, recheck=True)
        if seen.checked.left_out:
            self.say(f"Left out of the config file: {', '.join(seen.checked.left_out)}")
        size = f"{count(seen.runs, 'run')}, about {duration(seen.seconds)}"
        size += f", with {count(seen.reboots, 'reboot')}" if seen.reboots else ""
        if dry_run:
            names = "".join(f"\n  {arm.name}" for arm in seen.checked.chosen)
            return self.stdout.write(f"{size}, of these variants:{names}")
        launched = enqueue(seen)
        experiment = launched.experiment
        self.stdout.write(f"Queued {experiment.name!r} (id {experiment.pk}): {size}.")
        self.stdout.flush()
        if not wait:
            return None if any_worker() else self.say("No worker is running yet: see `serve`.")
        runs = launched.runs.all()
        follow(runs, self.say)
        if others := runs.exclude(status=Run.Status.SUCCEEDED).order_by("-error"):
            why = others[0].error or "It was cancelled."
            raise BadInput(f"{len(others)} of {count(seen.runs, 'run')} did not succeed. {why}")
        self.stdout.write("Every run succeeded.")
