"""Run by release 0.1.0, in its own `manage.py shell`: leaves two runs half way, on the guest."""

from runs.models import Host
from workers.plans.launch import launch
from workers.runner import measuring
from workers.runner.execute import execute
from workers.runner.lease import stopping

WORKLOAD = {"name": "sysbench-cpu", "threads": [1, 2], "seconds": 1, "warmup_seconds": 0}
CONDITIONS_ON = {
    "lab": {
        "filesystem": "xfs",
        "io_scheduler": "kyber",
        "smt": "off",
        "transparent_hugepages": "never",
        "sysctl": {"vm.swappiness": 7},
        "memory_limit": "500M",
    },
    "plain": {"data_dir": "/dev/shm"},
}
measure = measuring.measure


def measure_and_stop(stage):
    """As a worker that is told to stop, for an upgrade, before its second measurement."""
    if stage.run.measurements.exists():
        stopping.set()
        stage.lease.tick()
    measure(stage)


measuring.measure = measure_and_stop
for host, conditions in CONDITIONS_ON.items():
    plan = {"experiment": host, "hosts": [host], "repetitions": 1, "workload": WORKLOAD}
    run = launch(plan | conditions | {"variants": [{"name": "a"}]}).runs.get()
    execute(run.pk)
    stopping.clear()
    run.refresh_from_db()
    assert run.status == "running", run.error

# The backup is published, so it must lead nowhere.
Host.objects.update(private_key="", address="lab.invalid", port=22)
