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
MOST_SECONDS = 30
LEAST_FOR_WAITS = 12
SAMPLE_US = 5000  # as in the script
_STARTED = 'until [ -e "$1/started" ] || [ -e "$1/exit" ]; do sleep 0.05; done'
_LATEST = 'cd "$1" && cat "$(ls -t heap."$2".*.heap | head -n 1)"'
_SYMBOLS = 'nm -SC --defined-only "$1"; nm -DSC --defined-only "$1"'


class Taken(NamedTuple):
    """What a profiler gave: stacks, what turns their weights into its unit, and any caveat."""

    stacks: Stacks = {}
    scale: float | None = None
    note: str = ""


def shortened(workload: Workload, kind: str) -> Workload:
    """The workload as it runs under a profiler of this kind."""
    if kind == "waits":  # one look at every thread can take a second
        return workload.shortened(MOST_SECONDS, LEAST_FOR_WAITS)
    return workload.shortened(MOST_SECONDS)


def profile(stage: Stage) -> None:
    """Takes the current step's profile. What the host cannot give is noted, and the run goes on."""
    cell = stage.cell
    kind = stage.step["kind"]
    try:
        with stage.undisturbed():
            taken = _heap(stage, cell) if kind == "heap" else _sampled(stage, cell, kind)
    except (HostError, BadInput) as error:
        taken = Taken(note=str(error))
    note = taken.note
    if not note and not taken.stacks:
        note = "The profiler saw nothing."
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
    """Runs a cell, calling `before` after its warm-up. Returns its rate and its seconds."""
    workload = shortened(stage.workload, stage.step["kind"])
    *warm_up, command = workload.measure(cell, stage.target, stage.seed())
    stage.on_client("warm-up", warm_up, workload.cell_limit(cell))
    before()
    stage.start(stage.job("load"), [command])
    output = stage.finish(stage.job("load"), workload.cell_limit(cell))
    metrics = workload.parse(output).results[0].metrics
    return rate_of(metrics), metrics.get("elapsed_s", workload.seconds_for(cell))


def _sampled(stage: Stage, cell: Cell, kind: str) -> Taken:
    """Runs a cell while profile.sh watches the server's host."""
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
    notes = re.findall(r"(?m)^# (.*)", output)
    return Taken(stacks, _scale(kind, output, rate, seconds), " ".join(notes))


def _scale(kind: str, output: str, rate: float, seconds: float) -> float | None:
    """What turns a stack's weight into microseconds for each operation. None without any."""
    looks = re.search(r"(?m)^# Each thread was looked at ([1-9]\d*)", output)
    if looks and rate:  # a weight counts the looks that found a thread there
        return 1e6 / int(looks[1]) / rate
    operations = rate * seconds
    if not operations:
        return None
    if kind == "cpu":  # a weight counts samples
        return SAMPLE_US / operations
    return 1 / operations


def _heap(stage: Stage, cell: Cell) -> Taken:
    """Runs a cell against a server that is restarted under jemalloc's profiler."""
    needs = stage.workload.database_needs()
    if not stage.server or not needs or not stage.server.database.one_process:
        return Taken(note="Heap profiles are taken of MariaDB and MySQL.")
    stage.server.restart(needs, prefix=_under_jemalloc(stage.run))
    _pass(stage, cell)
    dump = stage.shell.attempt(_LATEST, stage.run.folder, stage.server.database.pid())
    if dump.status:
        log = stage.server.job.output(200_000)
        why = "is not installed" if "cannot be preloaded" in log else "was built without profiling"
        return Taken(note=f"There is no heap profile: the host's jemalloc {why}.")

    def symbols_of(path: str) -> str:
        return stage.shell.attempt(_SYMBOLS, path).out

    stacks = read_heap(dump.out, symbols_of)
    if stage.shell.attempt("command -v nm").status:
        return Taken(stacks, 1 / MIB, "Functions have no names: the host has no nm.")
    return Taken(stacks, 1 / MIB)


def _under_jemalloc(run: Run) -> list[str]:
    """What to put before the server's command, to have it dump its heap into the run's folder."""
    library = run.requested.get("env.LD_PRELOAD", "")
    if "jemalloc" not in library:
        library = "libjemalloc.so.2"
    own_conf = run.requested.get("env.MALLOC_CONF", "")
    # A dump at each new high, since one at exit would come after the server has freed it all.
    conf = f"{own_conf},prof:true,prof_gdump:true,prof_prefix:{run.folder}/heap".lstrip(",")
    return ["env", f"LD_PRELOAD={library}", f"MALLOC_CONF={conf}"]
