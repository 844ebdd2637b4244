"""fio. Its threads are jobs, and each sequential job is a stream through a part of its own."""

from typing import Any, Literal

from pydantic import Field

from runs.results import Cell, Parsed, Result
from runs.validation import Whole
from runs.workloads import fio_output
from runs.workloads.base import MIB, Command, Target, Timed, flags, tests_from

Tests: Any = tests_from(["read", "randread", "randrw", "randwrite", "write", "fsync"])


class Fio(Timed):
    """Reads and writes one file, in each of the chosen patterns."""

    name = "fio"
    headline = "total_mib_s"
    tools = ("fio",)
    data_options = ("size_mib",)

    tests: Tests
    size_mib: Whole = Field(512, ge=1, le=2**30, title="File size, MiB")
    block_size: Whole | None = Field(
        None,
        ge=512,
        le=64 * MIB,
        multiple_of=512,
        title="Block size, bytes",
        description="Default: 4 KiB, or 1 MiB for read and write",
    )
    queue_depth: Whole = Field(1, ge=1, le=4096, title="Queue depth", description="Of each job")
    ioengine: Literal["libaio", "io_uring", "psync"] = Field("libaio", title="IO engine")
    direct: bool = Field(True, title="O_DIRECT")

    def load(self, target: Target, seed: int) -> list[Command]:
        # Really written: reading space that was only reserved never reaches the disk.
        options = {"rw": "write", "bs": MIB, "size": self.data_bytes(), "end_fsync": 1}
        return [["mkdir", "-p", target.store], self._command(target, "load", options)]

    def data_bytes(self) -> int:
        return self.size_mib * MIB

    def command(self, cell: Cell, target: Target, seed: int, seconds: int) -> Command:
        block = self._block(cell)
        options: dict[str, Any] = {
            "rw": cell.test,
            "bs": block,
            "size": self.data_bytes(),
            "ioengine": self.ioengine,
            "iodepth": self.queue_depth,
            "direct": int(self.direct),
        }
        if not cell.test.startswith("rand"):
            share = self.data_bytes() // (cell.threads or 1) // block * block
            options |= {"size": share, "offset_increment": share}
        if cell.test == "fsync":
            options |= {"rw": "write", "fsync": 1, "ioengine": "psync", "iodepth": 1, "direct": 0}
        options |= {"numjobs": cell.threads, "runtime": seconds, "time_based": 1, "randseed": seed}
        # By default it drops what the warm-up cached, and takes the same offsets for any seed.
        options |= {"invalidate": 0, "randrepeat": 0}
        options |= {"group_reporting": 1, "norandommap": 1, "thread": 1}
        return self._command(target, cell.test, options)

    def parse(self, output: str) -> Parsed:
        return fio_output.parse(output)

    def results(self, cell: Cell, parsed: Parsed) -> list[Result]:
        [result] = super().results(cell, parsed)
        if cell.test == "fsync":  # fio's latency is then only that of the copy into the page cache
            metrics = result.metrics
            result.metrics = {name: metrics[name] for name in metrics if "latency" not in name}
        operations = result.metrics["ops_per_s"]
        if operations:
            share_of_writes = result.metrics.get("write_iops", 0) / operations
            result.logical_bytes = self._block(cell) * share_of_writes
        return [result]

    def _block(self, cell: Cell) -> int:
        if self.block_size:
            return self.block_size
        if cell.test in ("read", "write"):
            return MIB
        return 4096

    def _command(self, target: Target, name: str, options: dict[str, Any]) -> Command:
        """Sizes are in bytes, because to fio 4GiB is decimal and 4GB binary."""
        job = {"name": name, "filename": f"{target.store}/file"} | options
        return ["fio", "--output-format=json", *flags(job)]


WORKLOAD = Fio
