"""The one-minute comparison on the first screen."""

from typing import Any

from django.db import transaction

from runs.models import Experiment, Host
from workers.plans.launch import enqueue, preview


def demo_plan(host: Host) -> dict[str, Any]:
    """The demo's plan for a host. It uses MariaDB, unless the host has only MySQL."""
    tools = host.facts.get("tools", {})
    database = "mariadb"
    if tools.get("mysql") and not tools.get("mariadb"):
        database = "mysql"
    return {
        "experiment": f"Sync on commit, on {host.name[0].lower()}{host.name[1:]}",
        "notes": "What does it cost to flush the log at every commit? Writes should feel it, and "
        "reads should not. Cells of two seconds are for a first look, not for publishing.",
        "hosts": [host.name],
        "repetitions": 3,
        "database": database,
        "workload": {
            "name": "sysbench-oltp",
            "tests": ["update-index", "point-query"],
            "threads": [1, 4],
            "rows": 20_000,
            "seconds": 2,
            "warmup_seconds": 0,
            "settle": False,
        },
        "variants": [
            {"name": "sync every commit", "settings": {"innodb_flush_log_at_trx_commit": 1}},
            {"name": "sync once a second", "settings": {"innodb_flush_log_at_trx_commit": 0}},
        ],
    }


def launch_demo(plan: dict[str, Any]) -> tuple[Experiment, bool]:
    """The demo's experiment, and whether this call queued it. It is only ever queued once."""
    admitted = preview(plan, recheck=True)
    with transaction.atomic():
        experiment = Experiment.locked(admitted.checked.plan.experiment)
        if experiment.plans.exists():
            return experiment, False
        enqueue(admitted)
    return experiment, True
