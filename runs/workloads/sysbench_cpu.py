"""sysbench's prime numbers: no disk and no database, so it shows how steady a host is."""

from pydantic import Field

from runs.results import Cell, Parsed
from runs.validation import Whole
from runs.workloads import sysbench
from runs.workloads.base import Command, Target, Timed, flags


class SysbenchCpu(Timed):
    """Counts how often a second each thread finds all the primes up to a limit."""

    name = "sysbench-cpu"
    headline = "events_per_s"
    tools = ("sysbench",)

    max_prime: Whole = Field(10_000, ge=3, le=10**8, title="Primes up to")

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        options = {"cpu-max-prime": self.max_prime, "threads": cell.threads, "time": seconds}
        return ["sysbench", "cpu", *flags(options), "--report-interval=1", "run"]

    def parse(self, output: str) -> Parsed:
        return sysbench.parse(output)


WORKLOAD = SysbenchCpu
