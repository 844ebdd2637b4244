"""Reads vmstat and iostat. Columns differ by version, so they are found by their headings."""

import re
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

from runs.errors import BadInput
from runs.results import Format, Parsed, Series
from runs.tool_output import columns, last

Sample = dict[str, Any]
_NUMBER = re.compile(r"\d{1,20}([.,]\d{1,9})?[kMGT%]?")
_TIME = re.compile(r"\b\d\d:\d\d:\d\d\b(?: [AP]M)?")
_VMSTAT = re.compile(r"\br +b +swpd +free\b.*")
_IOSTAT = re.compile(r"\bDevice:?[ \t]+(?:tps|r/s|rrqm/s|w/s|d/s|f/s)\b.*|\btps +kB.* Device")
# vmstat's headings, and our names for them.
_VM = {
    "us": "cpu_user",
    "sy": "cpu_system",
    "wa": "cpu_iowait",
    "st": "cpu_steal",
    "r": "run_queue",
    "cs": "context_switches",
    "in": "interrupts",
}
_VM_MEMORY = {"free": "free_mib", "cache": "cache_mib", "swpd": "swap_mib"}
_VM_BLOCKS = {"bi": "read_kib", "bo": "write_kib"}
# iostat's headings, and our names for them.
_CPU_WAITS = {"%iowait": "cpu_iowait", "%steal": "cpu_steal"}
_DISK = {
    "r/s": "reads",
    "w/s": "writes",
    "d/s": "discards",
    "f/s": "flushes",
    "aqu-sz": "queue_depth",
    "avgqu-sz": "queue_depth",
    "%util": "utilisation",
}
# A heading for bytes has a direction and a unit: rkB/s with -x, and kB_read/s without.
_EXTENDED_BYTES = re.compile(r"(?P<direction>[rwd])(?P<unit>kB|MB|sec)/s")
_BASIC_BYTES = re.compile(r"(?P<unit>kB|MB|Blk)_(?P<direction>read|wrtn|dscd)/s")
_KIB = {"kB": 1, "MB": 1024, "sec": 0.5, "Blk": 0.5}
_DIRECTIONS = {
    "r": "read_kib",
    "read": "read_kib",
    "w": "write_kib",
    "wrtn": "write_kib",
    "d": "discard_kib",
    "dscd": "discard_kib",
}
_WHOLE_DISK = re.compile(r"([shv]|xv)d[a-z]+|nvme\d+n\d+|mmcblk\d+")


class _Row(NamedTuple):
    """The numbers of one line by their headings, and the words on either side of them."""

    values: dict[str, float]
    before: list[str]
    after: list[str]


def _read_row(line: str, headings: list[str]) -> _Row | None:
    """Takes the end of the line's first stretch of numbers that has one for each heading."""
    if not headings:
        return None
    words = line.split()
    numbers_in_a_row = 0
    for end, word in enumerate([*words, ""]):
        if _NUMBER.fullmatch(word):
            numbers_in_a_row += 1
        elif numbers_in_a_row >= len(headings):
            start = end - len(headings)
            values = dict(zip(headings, map(_number, words[start:end]), strict=True))
            return _Row(values, words[:start], words[end:])
        else:
            numbers_in_a_row = 0
    return None


def _number(word: str) -> float:
    value = float(word.rstrip("kMGT%").replace(",", "."))
    if word[-1].isalpha():  # from --human, and we count in KiB
        return value * 1024 ** "kMGT".index(word[-1])
    return value


def _renamed(row: dict[str, float], names: dict[str, str]) -> dict[str, float]:
    """The row's values under our names, for the headings that it has."""
    return {name: row[heading] for heading, name in names.items() if heading in row}


def parse_vmstat(text: str) -> Parsed:
    """Reads a sample from each line of numbers."""
    parsed = Parsed("vmstat", [])
    headings: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        header = _VMSTAT.search(line)
        if header:
            headings = [word for word in header[0].split() if re.fullmatch("[a-z]+", word)]
            continue
        row = _read_row(line, headings)
        if row:
            time = _TIME.search(line)
            sample: Sample = {"since_boot": not parsed.samples, "time": time[0] if time else None}
            parsed.samples.append(sample | _vmstat_figures(row.values))
        elif headings and re.match(r"\s*(\d+ +){4}", line):
            parsed.warnings.append(f"Line {number} is cut short, and is left out.")
    return _nonempty(parsed)


def _vmstat_figures(row: dict[str, float]) -> dict[str, float]:
    figures = _renamed(row, _VM)
    for name, kib in _renamed(row, _VM_MEMORY).items():
        figures[name] = kib / 1024
    figures["swap_kib"] = row.get("si", 0) + row.get("so", 0)
    return figures | _renamed(row, _VM_BLOCKS)


class _IostatReader:
    """Is shown a log's lines in turn. A sample is a block for the CPU, and blocks for devices."""

    def __init__(self, cpus: str) -> None:
        self.cpus = cpus
        self.samples: list[Sample] = []
        self.blocks: set[str] = set()  # that the last sample has
        self.headings: list[str] = []  # of the block that is being read
        self.time: str | None = None

    def read(self, line: str) -> None:
        if "avg-cpu:" in line:
            self.headings = line.partition("avg-cpu:")[2].split()
            self._enter("cpu")
            return
        header = _IOSTAT.search(line)
        if header:
            self.headings = [word for word in header[0].split() if not word.startswith("Device")]
            self._enter(self.headings[0])
            return
        row = _read_row(line, self.headings)
        if row:
            self._add(row)
            return
        stamp = _TIME.search(line)
        if stamp:
            self.time = stamp[0]
            self.headings = []
        elif not line.strip() and self.samples and self.samples[-1]["devices"]:
            self.headings = []

    def _enter(self, block: str) -> None:
        """Starts a block. A new sample starts with the CPU, or where a block comes again."""
        if not self.samples or block == "cpu" or block in self.blocks:
            self.blocks.clear()
            sample: Sample = {"since_boot": not self.samples, "time": self.time, "devices": {}}
            if self.cpus:
                sample["cpus"] = int(self.cpus)
            self.samples.append(sample)
        self.blocks.add(block)

    def _add(self, row: _Row) -> None:
        sample = self.samples[-1]
        if "%user" in row.values:
            sample.update(_cpu_figures(row.values))
            return
        # --pretty puts the name last, and a long one stands on a line of its own.
        device = "".join(row.after) or "?"
        if row.before:
            device = row.before[-1]
        sample["devices"].setdefault(device, {}).update(_device_figures(row.values))


def parse_iostat(text: str) -> Parsed:
    """Reads a sample from each report."""
    reader = _IostatReader(cpus=last(r"\((\d{1,5}) CPU\)", text[:2000]))
    for line in text.split("\n"):
        reader.read(line)
    return _nonempty(Parsed("iostat", [], samples=reader.samples))


def _cpu_figures(row: dict[str, float]) -> dict[str, float]:
    return {
        "cpu_user": row["%user"] + row.get("%nice", 0),
        "cpu_system": row.get("%system", row.get("%sys", 0)),
        **_renamed(row, _CPU_WAITS),
    }


def _device_figures(row: dict[str, float]) -> dict[str, float]:
    """One device's row of iostat, under our names and in our units."""
    figures = _renamed(row, _DISK)
    for heading, value in row.items():
        of_bytes = _EXTENDED_BYTES.fullmatch(heading) or _BASIC_BYTES.fullmatch(heading)
        if of_bytes:
            figures[_DIRECTIONS[of_bytes["direction"]]] = value * _KIB[of_bytes["unit"]]
    reads = row.get("r/s", 0)
    writes = row.get("w/s", 0)
    if reads or writes:
        if "await" in row:
            figures["await_ms"] = row["await"]
        elif "r_await" in row and "w_await" in row:
            waited = row["r_await"] * reads + row["w_await"] * writes
            figures["await_ms"] = waited / (reads + writes)
    return figures


def _nonempty(parsed: Parsed) -> Parsed:
    """Refuses a log without samples, and marks each sample with the tool that took it."""
    if not parsed.samples:
        raise BadInput(f"this {parsed.format} log has a header but no sample")
    for sample in parsed.samples:
        sample["source"] = parsed.format
    return parsed


def as_series(samples: list[Sample], device: str, interval: float) -> Series:
    """A log's samples as a series, without the first, which is the average since boot.

    Samples are `interval` seconds apart, unless their time stamps say otherwise.
    """
    points = []
    second = 0.0
    for before, sample in pairwise(samples):
        second += _seconds_between(before["time"], sample["time"]) or interval
        point = {"second": second}
        for name, value in sample.items():
            if isinstance(value, int | float) and name != "since_boot":
                point[name] = value
        points.append(point | _total(_disks(sample.get("devices", {}), device)))
    return columns(points)


def _seconds_between(earlier: str | None, later: str | None) -> float:
    """0 unless both are times of day."""
    if not earlier or not later:
        return 0
    form = "%I:%M:%S %p" if earlier.endswith("M") else "%H:%M:%S"
    try:
        return (datetime.strptime(later, form) - datetime.strptime(earlier, form)).seconds
    except ValueError:
        return 0


def _disks(devices: dict[str, dict[str, float]], only: str) -> list[dict[str, float]]:
    """Each disk once: volumes, arrays and partitions repeat the IO of the disks under them."""
    if only and devices:
        if only not in devices:
            raise BadInput(f"the log has no device {only!r}, only {', '.join(devices)}")
        return [devices[only]]
    whole_disks = [figures for name, figures in devices.items() if _WHOLE_DISK.fullmatch(name)]
    return whole_disks or list(devices.values())


def _total(disks: list[dict[str, float]]) -> dict[str, float]:
    """Adds the disks up. Utilisation is the busiest one's, and the wait is the mean of all IOs."""
    total: dict[str, float] = {}
    ios = 0.0
    waited = 0.0
    for disk in disks:
        for name, value in disk.items():
            total[name] = total.get(name, 0) + value
        own_ios = disk.get("reads", 0) + disk.get("writes", 0)
        ios += own_ios
        waited += disk.get("await_ms", 0) * own_ios
    if "utilisation" in total:
        total["utilisation"] = max(disk.get("utilisation", 0) for disk in disks)
    if "await_ms" in total:
        total["await_ms"] = waited / ios
    return total


def _is_vmstat(text: str) -> bool:
    return bool(_VMSTAT.search(text))


def _is_iostat(text: str) -> bool:
    return "avg-cpu:" in text or bool(_IOSTAT.search(text))


FORMATS = [Format("vmstat", _is_vmstat, parse_vmstat), Format("iostat", _is_iostat, parse_iostat)]
