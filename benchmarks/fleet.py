"""Many hosts at once, and benchsite's own time between two cells."""

import re
import statistics
import threading
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import Client, row, site_on
from tests.servers import Site, Sshd, Worker, processes_naming, until

SECONDS = 5
ALIVE = "print(*Worker.objects.all())"
# A light real load, which also reports when it began and ended.
LOAD = (
    "sh -c 'a=$(date +%s.%N); sysbench cpu --rate=5 --time=$0 run >/dev/null || exit; "
    "echo test,metric,value,unit,direction; echo t,began,$a,s,lower; "
    "echo t,ended,$(date +%s.%N),s,lower' {seconds}"
)


class Span(NamedTuple):
    """When a cell or a run began and ended, by the host's clock."""

    began: float
    ended: float


def _cpu_seconds(pid: int) -> float:
    """The user and system time that a process has used."""
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user_ticks) + int(system_ticks)) / 100


def _launch(site: Site, title: str, hosts: list[str]) -> int:
    """Launches one run on each host, and returns the experiment's id."""
    workload = {
        "name": "command",
        "command": "load",
        "threads": [1, 2, 3, 4],
        "seconds": SECONDS,
        "with_database": len(hosts) == 1,  # fifty databases would not fit on one machine
    }
    plan = {"experiment": title, "hosts": hosts, "repetitions": 1, "workload": workload}
    return site.api("experiments/", plan)["id"]


def _watch(client: Client, pk: int, done: threading.Event) -> None:
    """Polls as an experiment's page does, and fetches the page whenever its results change."""
    seen = None
    while not done.wait(2):
        version = re.findall(rb"seen=([\d-]+)", client.call(f"/experiments/{pk}/live/"))
        if version != seen:
            client.call(f"/experiments/{pk}/")
        seen = version


def _cells_of(run: dict[str, Any]) -> list[Span]:
    return [
        Span(cell["metrics"]["began"], cell["metrics"]["ended"]) for cell in run["measurements"]
    ]


def _gaps(runs: list[dict[str, Any]]) -> list[float]:
    """The seconds from each cell's end to the start of the next one in its run."""
    gaps = []
    for run in runs:
        for cell, next_cell in pairwise(_cells_of(run)):
            gaps.append(next_cell.began - cell.ended)
    return gaps


def _most_at_once(runs: list[dict[str, Any]]) -> int:
    """The largest number of runs that were measuring at one moment."""
    spans = []
    for run in runs:
        cells = _cells_of(run)
        if cells:
            spans.append(Span(cells[0].began, cells[-1].ended))
    most = 0
    for moment, _ in spans:
        under_way = sum(span.began <= moment < span.ended for span in spans)
        most = max(most, under_way)
    return most


def experiment(
    site: Site, workers: list[int], title: str, hosts: list[str], watchers: int = 0
) -> None:
    """Runs an experiment on these hosts, and prints its row. `workers` are process ids."""
    cpu_before = {pid: _cpu_seconds(pid) for pid in workers}
    pk = _launch(site, title, hosts)
    done = threading.Event()
    for _ in range(watchers):
        threading.Thread(target=_watch, args=(Client(site.port), pk, done)).start()
    start = time.perf_counter()
    runs = site.ended_runs(pk, 900)
    took = time.perf_counter() - start
    done.set()

    succeeded = sum(run["status"] == "succeeded" for run in runs)
    gaps = _gaps(runs)
    cpu_used = [f"{_cpu_seconds(pid) - cpu_before[pid]:.1f}" for pid in workers]
    row(
        title,
        f"{succeeded} of {len(runs)}",
        _most_at_once(runs),
        took,
        statistics.median(gaps),
        max(gaps),
        " and ".join(cpu_used),
    )


def _add_host(site: Site, name: str, sshd: Sshd) -> None:
    host = {
        "name": name,
        "destination": sshd.add_host_arguments[0],
        "work_dir": sshd.work_dir,
        "key": sshd.key.read_text(),
        "fingerprint": sshd.fingerprint,
    }
    site.api("hosts/", host)


def main(count: int = 50) -> None:
    with ExitStack() as stack:
        site = stack.enter_context(site_on(True))
        site.manage("add_command", "load", LOAD)
        names = [f"host {n}" for n in range(count)]
        for name in names:
            _add_host(site, name, stack.enter_context(Sshd()))
        workers = [pid for pid in site.children() if pid in processes_naming("benchsite worker")]
        row("", "Succeeded", "At once", "Seconds", "Between cells, s", "longest", "Workers' CPU, s")
        experiment(site, workers, "One host, with a database", names[:1])
        experiment(site, workers, "The same, with 20 watching", names[:1], watchers=20)
        experiment(site, workers, f"{count} hosts, one worker", names)
        workers.append(stack.enter_context(Worker(site)).process.pid)
        until(lambda: len(site.manage("shell", "-v0", "-c", ALIVE).stdout.split()) == 2)
        experiment(site, workers, f"{count} hosts, two workers", names)
