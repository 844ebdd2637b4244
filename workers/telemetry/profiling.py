"""Runs a cell once more under a profiler. It comes after every measured cell of its run."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from runs import profiles
from runs.analysis.costs import rate_of
from runs.analysis.stacks import Stacks, read_folded
from runs.errors import BadInput
from runs.models import Run
from runs.results import Cell
from runs.workloads.base import MIB, Workload
from workers.errors import HostError
from workers.stage import Stage
from workers.telemetry.heap import read_heap

SCRIPT = Path(__file__).with_name("profile.sh")
MOST_SECONDS, LEAST_FOR_WAITS = 30, 12
SAMPLE_US = 5000  # as in the script
_STARTED = 'until [ -e "$1/started" ] || [ -e "$1/exit" ]; do sleep 0.05; done'
_LATEST = 'cd "$1" && cat "$(ls -t heap."$2".*.heap | head -n 1)"'
_SYMBOLS = 'nm -SC --defined-only "$1"; nm -DSC --defined-only "$1"'


class Taken(NamedTuple):
    stacks: Stacks = {}
    scale: float | None = None
    note: str = ""


def shortened(workload: Workload, kind: str) -> Workload:
    """The workload as it runs under a profiler of this kind."""
    if kind == "waits":  # one look at every thread can take a second
        return workload.shortened(MOST_SECONDS, LEAST_FOR_WAITS)
    return workload.shortened(MOST_SECONDS)


def profile(stage: Stage) -> None:
    """What the host cannot give is noted, and the run goes on."""
    step = stage.run.steps[stage.run.step]
    cell, kind = Cell(step["test"], step["threads"]), step["kind"]
    try:
        with stage.undisturbed():
            taken = _heap(stage, cell) if kind == "heap" else _sampled(stage, cell, kind)
    except (HostError, BadInput) as error:
        taken = Taken(note=str(error))
    note = taken.note or ("" if taken.stacks else "The profiler saw nothing.")
    with stage.lease.writing(step=stage.run.step + 1):
        profiles.store(stage.run, cell, kind, taken.stacks, scale=taken.scale, note=note)
        if note:
            stage.run.log.create(text=note)


def require_a_profile(run: Run) -> None:
    """Fails a run that is only there for its profiles, if it has taken none of them."""
    if run.profiles_only and not run.profiles.filter(empty=False).exists():
        notes = dict.fromkeys(run.profiles.values_list("note", flat=True))
        raise HostError(f"No profile could be taken. {' '.join(notes)}")


def _pass(
    stage: Stage, cell: Cell, before: Callable[[], None] = lambda: None
) -> tuple[float, float]:
    """Its operations a second, and its seconds."""
    workload = shortened(stage.workload, stage.run.steps[stage.run.step]["kind"])
    *warm_up, command = workload.measure(cell, stage.target, stage.seed())
    stage.on_client("warm-up", warm_up, workload.cell_limit(cell))
    before()
    stage.start(stage.job("load"), [command])
    output = stage.finish(stage.job("load"), workload.cell_limit(cell))
    metrics = workload.parse(output).results[0].metrics
    return rate_of(metrics), metrics.get("elapsed_s", workload.seconds_for(cell))


def _sampled(stage: Stage, cell: Cell, kind: str) -> Taken:
    job = stage.job("profiler", on_server=True)

    def start() -> None:
        pid = stage.server.database.pid() if stage.server else ""
        job.start([["sh", "-c", SCRIPT.read_text(), "sh", kind, pid]])
        stage.shell.script(_STARTED, job.folder, timeout=600)

    try:
        rate, seconds = _pass(stage, cell, start)
    except (HostError, BadInput):
        stage.shell.attempt(': >"$1/stop"', job.folder)
        raise
    stage.shell.put(f"{job.folder}/stop", "")
    output = job.finish("The profiler", 24 * 3600)
    stacks = read_folded(re.sub(r"(?m)^#.*", "", output))
    scale = None
    if rounds := re.search(r"(?m)^# Each thread was looked at ([1-9]\d*)", output):
        scale = 1e6 / int(rounds[1]) / rate if rate else None
    elif rate * seconds:
        scale = (SAMPLE_US if kind == "cpu" else 1) / (rate * seconds)
    return Taken(stacks, scale, " ".join(re.findall(r"(?m)^# (.*)", output)))


def _heap(stage: Stage, cell: Cell) -> Taken:
    needs = stage.workload.database_needs()
    if not stage.server or not needs or not stage.server.database.one_process:
        return Taken(note="Heap profiles are taken of MariaDB and MySQL.")
    folder, preload = stage.run.folder, stage.run.requested.get("env.LD_PRELOAD", "")
    own = stage.run.requested.get("env.MALLOC_CONF", "")
    # A dump at each new high, since one at exit would come after the server has freed it all.
    conf = f"{own},prof:true,prof_gdump:true,prof_prefix:{folder}/heap".lstrip(",")
    library = preload if "jemalloc" in preload else "libjemalloc.so.2"
    stage.server.restart(needs, prefix=["env", f"LD_PRELOAD={library}", f"MALLOC_CONF={conf}"])
    _pass(stage, cell)
    dump = stage.shell.attempt(_LATEST, folder, stage.server.database.pid())
    if dump.status:
        log = stage.server.job.output(200_000)
        why = "is not installed" if "cannot be preloaded" in log else "was built without profiling"
        return Taken(note=f"There is no heap profile: the host's jemalloc {why}.")
    stacks = read_heap(dump.out, lambda path: stage.shell.attempt(_SYMBOLS, path).out)
    named = stage.shell.attempt("command -v nm").status == 0
    return Taken(stacks, 1 / MIB, "" if named else "Functions have no names: the host has no nm.")
