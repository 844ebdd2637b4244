"""Watches both sides of a measurement, and turns what it saw into metrics and remarks."""

from pathlib import Path

from runs.analysis.costs import NO_DISCARDS, costs, rate_of
from runs.results import Result
from runs.workloads.base import MIB, Command
from workers.conditions.cpus import cpu_list
from workers.shell.jobs import Job
from workers.stage import Stage
from workers.telemetry import counters
from workers.telemetry.counters import Counters

SAMPLER = Path(__file__).with_name("sample.sh")
MOST_SAMPLES = 40_000
UNTIL_TOLD = ["sh", "-c", ': >started; until [ -e stop ]; do sleep "$0"; done']
_ALL_DISKS = 'for disk in /sys/block/*/device; do disk=${disk%/*}; echo "${disk##*/}"; done'
_SIZE = """
cd "$1" || exit
shift
find "$@" -type f ! -name '*.log' -exec du -k {} + 2>/dev/null |
    awk '{ n += $1 } END { print n + 0 }'
"""
# Proportional, since PostgreSQL's processes all map its buffers.
_MEMORY = """
for pid in $1 $(pgrep -P "$1" 2>/dev/null); do
    grep -s '^Pss:' "/proc/$pid/smaps_rollup" || grep -s '^VmRSS:' "/proc/$pid/status"
done | awk '{ n += $2 } END { print n + 0 }'
"""


class Watch:
    """Safe to repeat, like the step that it is part of."""

    def __init__(self, stage: Stage, job: Job, seconds: float) -> None:
        self.stage, self.job, self.run = stage, job, stage.run
        self.interval = str(1 + int(seconds // MOST_SAMPLES))
        self.beside = stage.job("watch", on_server=True) if stage.run.client else None

    def around(self, command: Command) -> Command:
        """Starts watching the server. Returns the client's command, watched."""
        stage, observed = self.stage, self.run.observed
        device, *disks = observed.get("data_device", "").split(", ")
        if not device and observed["filesystem"] not in ("tmpfs", "ramfs"):  # ZFS, or an overlay
            device = " ".join(stage.shell.script(_ALL_DISKS).split())
        pid = stage.server.database.pid() if stage.server else ""
        of_server = [device, " ".join(disks) or device, pid]
        if stage.server and self.run.state.get("counted", [None])[0] != self.run.step:
            stage.rig.remember(counted=[self.run.step, stage.server.database.counters()])
        if self.beside:
            self.beside.start([self._sampler(self.beside, of_server, [*UNTIL_TOLD, "1"])])
            self.beside.shell.script(
                'until [ -e "$1/started" ]; do sleep 0.02; done', self.beside.folder
            )
        return self._sampler(self.job, ["", "", ""] if self.beside else of_server, command)

    def _sampler(self, job: Job, what: list[str], command: Command) -> Command:
        script = f"{job.folder.rpartition('/jobs/')[0]}/sample.sh"
        if script not in self.stage.uploaded:
            job.shell.put(script, SAMPLER.read_text())
            self.stage.uploaded.add(script)
        return ["sh", script, f"{job.folder}/samples", self.interval, *what, *command]

    def add_to(self, results: list[Result]) -> None:
        if self.beside:
            self.beside.shell.put(f"{self.beside.folder}/stop", "")
            self.beside.finish("Watching the server", 30 * 24 * 3600)
        client = _samples(self.job)
        server = _samples(self.beside) if self.beside else client
        if not client or not server or not (window := client[-1]["t"] - client[0]["t"]):
            return
        start = client[0]["t"] + (_uptime(self.beside) - _uptime(self.job) if self.beside else 0)
        ours = counters.means(client, client[0]["t"], client[-1]["t"])
        theirs = counters.means(server, start, start + window) | {
            "client_cpu": ours.get("client_cpu", 0)
        }
        during = [s for s in server if start - 1 <= s["t"] <= start + window + 1]
        telemetry: dict = {"server": counters.series_of(during, start), "counters": self._counted()}
        if self.beside:
            telemetry["client"] = counters.series_of(client, client[0]["t"])
        sizes = self._sizes()
        for result in results:
            result.telemetry = telemetry
        if len(results) == 1:  # the cost of several tests in one command cannot be told apart
            _cost(results[0], theirs, window, sizes)
            results[0].remarks |= self._limits(results[0], theirs, ours)

    def _counted(self) -> dict[str, float]:
        if not self.stage.server:
            return {}
        before, after = self.run.state["counted"][1], self.stage.server.database.counters()
        return {k: v - before[k] for k, v in after.items() if k in before and v > before[k]}

    def _sizes(self) -> dict[str, float]:
        stage, found = self.stage, {}
        folders = stage.server.database.table_folders if stage.server else (".",)
        if stage.server or stage.workload.cache_bytes():
            kib = stage.shell.attempt(_SIZE, stage.store, *folders, timeout=600).out
            found["db_size_mib"] = float(kib or 0) / 1024
        cache = stage.workload.cache_bytes()
        if stage.server:
            kib = stage.shell.attempt(_MEMORY, stage.server.database.pid(), timeout=600).out
            found["db_memory_mib"] = float(kib or 0) / 1024
            cache = stage.server.database.cache_bytes(self.run.observed)
        if cache and found["db_size_mib"]:
            found["cached_percent"] = min(100, 100 * cache / MIB / found["db_size_mib"])
        return {name: value for name, value in found.items() if value}

    def _limits(self, result: Result, server: Counters, client: Counters) -> dict[str, str]:
        found = {}
        if (steal := max(each.get("cpu_steal", 0) for each in (server, client))) >= 5:
            found["steal"] = f"{steal:.0f}% of CPU time went to other guests"
        if server.get("throttled") or client.get("throttled"):
            found["throttled"] = "by heat or by a cgroup's quota"
        if result.expects_reads and result.metrics.get("reads_per_op", 0) < 0.001:
            found["cached"] = "under one read in a thousand queries"
        if "write_kib" in server and "discard_kib" not in server:
            found["discards"] = NO_DISCARDS
        used = client.get("client_cpu", 0)
        busy = client.get("cpu_user", 0) + client.get("cpu_system", 0)
        allowed = len(cpu_list(self.run.requested.get("client_cpus", ""))) or client["cpus"]
        is_full = used >= 90 * min(allowed, result.threads or allowed)
        if self.stage.server and (is_full or (busy >= 90 and used > client.get("db_cpu", 0))):
            found["client"] = f"it kept {used / 100:.1f} of its {allowed:.0f} CPUs busy"
        return found


def _cost(result: Result, means: Counters, window: float, sizes: dict[str, float]) -> None:
    metrics = result.metrics
    # The window also holds the tool's start, in which it does no operations.
    rate = rate_of(metrics) * metrics.get("elapsed_s", window) / window
    metrics |= {k: v for k, v in (costs(means, rate) | sizes).items() if k not in metrics}
    if result.logical_bytes and "write_kib_per_op" in metrics:
        metrics["write_amplification"] = metrics["write_kib_per_op"] * 1024 / result.logical_bytes
    if result.logical_size and "db_size_mib" in metrics:
        metrics["space_amplification"] = metrics["db_size_mib"] * MIB / result.logical_size


def _samples(job: Job) -> list[Counters]:
    return counters.read_samples(job.shell.attempt('cat "$1/samples"', job.folder).out)


def _uptime(job: Job) -> float:
    return float(job.shell.read("/proc/uptime")["/proc/uptime"].split()[0])
