"""Reads vmstat and iostat. Columns differ by version, so they are found by their headings."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any

from runs.errors import BadInput
from runs.results import Format, Parsed, Series
from runs.tool_output import columns, last

Sample = dict[str, Any]
_NUMBER = re.compile(r"\d{1,20}([.,]\d{1,9})?[kMGT%]?")
_TIME = re.compile(r"\b\d\d:\d\d:\d\d\b(?: [AP]M)?")
_VMSTAT = re.compile(r"\br +b +swpd +free\b.*")
_IOSTAT = re.compile(r"\bDevice:?[ \t]+(?:tps|r/s|rrqm/s|w/s|d/s|f/s)\b.*|\btps +kB.* Device")
_CPU = {"us": "cpu_user", "sy": "cpu_system", "wa": "cpu_iowait", "st": "cpu_steal"}
_VM = _CPU | {"r": "run_queue", "cs": "context_switches", "in": "interrupts"}
_KIB = {"kB": 1, "MB": 1024, "sec": 0.5, "Blk": 0.5}
_DISK = {"r/s": "reads", "w/s": "writes", "d/s": "discards", "f/s": "flushes"}
_DISK |= {"aqu-sz": "queue_depth", "avgqu-sz": "queue_depth", "%util": "utilisation"}
_BYTES = {"r": "read_kib", "w": "write_kib", "d": "discard_kib"}
_BYTES |= {"read": "read_kib", "wrtn": "write_kib", "dscd": "discard_kib"}


def _values(words: list[str], count: int) -> tuple[int, list[float]] | None:
    """The last `count` of the first run of that many numbers, and where they begin."""
    start = 0
    for end, word in enumerate([*words, ""]):
        if not _NUMBER.fullmatch(word):
            if end - start >= count:
                return end - count, [_number(each) for each in words[end - count : end]]
            start = end + 1
    return None


def _number(word: str) -> float:
    scale = 1024 ** "kMGT".index(word[-1]) if word[-1].isalpha() else 1  # from --human
    return float(word.rstrip("kMGT%").replace(",", ".")) * scale


def parse_vmstat(text: str) -> Parsed:
    parsed, names = Parsed("vmstat", []), list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        if header := _VMSTAT.search(line):
            names = [name for name in header[0].split() if re.fullmatch("[a-z]+", name)]
        elif names and (found := _values(line.split(), len(names))):
            row = dict(zip(names, found[1], strict=True))
            sample: Sample = {to: row[name] for name, to in _VM.items() if name in row}
            memory = {"free": "free_mib", "cache": "cache_mib", "swpd": "swap_mib"}
            sample |= {to: row[name] / 1024 for name, to in memory.items() if name in row}
            sample["swap_kib"] = row.get("si", 0) + row.get("so", 0)
            sample |= {
                to: row[n] for n, to in (("bi", "read_kib"), ("bo", "write_kib")) if n in row
            }
            time = _TIME.search(line)
            parsed.samples.append(
                {"since_boot": not parsed.samples, "time": time and time[0], **sample}
            )
        elif names and re.match(r"\s*(\d+ +){4}", line):
            parsed.warnings.append(f"Line {number} is cut short, and is left out.")
    return _nonempty(parsed)


def parse_iostat(text: str) -> Parsed:
    parsed, names, time = Parsed("iostat", []), list[str](), ""
    cpus = last(r"\((\d{1,5}) CPU\)", text[:2000])
    blocks: set[str] = set()

    def enter(block: str) -> None:
        """A sample ends where a block that it has comes again."""
        if not parsed.samples or block in blocks or (block == "cpu" and blocks):
            blocks.clear()
            first: Sample = {"since_boot": not parsed.samples, "time": time or None, "devices": {}}
            parsed.samples.append(first | ({"cpus": int(cpus)} if cpus else {}))
        blocks.add(block)

    for line in text.split("\n"):
        if "avg-cpu:" in line:
            names = line.partition("avg-cpu:")[2].split()
            enter("cpu")
        elif header := _IOSTAT.search(line):
            names = [name for name in header[0].split() if not name.startswith("Device")]
            enter(names[0])
        elif names and (found := _values(words := line.split(), len(names))):
            row, sample = dict(zip(names, found[1], strict=True)), parsed.samples[-1]
            if "%user" in row:
                sample["cpu_user"] = row["%user"] + row.get("%nice", 0)
                sample["cpu_system"] = row.get("%system", row.get("%sys", 0))
                sample |= {f"cpu_{n}": row[f"%{n}"] for n in ("iowait", "steal") if f"%{n}" in row}
            else:  # a long name stands on a line of its own, and --pretty puts it last
                name = words[found[0] - 1] if found[0] else "".join(words[len(names) :]) or "?"
                sample["devices"].setdefault(name, {}).update(_device(row))
        elif stamp := _TIME.search(line):
            time, names = stamp[0], []
        elif not line.strip():
            names = names if parsed.samples and not parsed.samples[-1]["devices"] else []
    return _nonempty(parsed)


def _device(row: dict[str, float]) -> dict[str, float]:
    found = {to: row[name] for name, to in _DISK.items() if name in row}
    for name, value in row.items():
        if m := re.fullmatch(r"(?P<way>[rwd])(?P<unit>kB|MB|sec)/s", name) or re.fullmatch(
            r"(?P<unit>kB|MB|Blk)_(?P<way>read|wrtn|dscd)/s", name
        ):
            found[_BYTES[m["way"]]] = value * _KIB[m["unit"]]
    ios = row.get("r/s", 0) + row.get("w/s", 0)
    if ios and ("await" in row or {"r_await", "w_await"} <= set(row)):
        waited = sum(row.get(f"{way}_await", 0) * row.get(f"{way}/s", 0) for way in "rw")
        found["await_ms"] = row.get("await", waited / ios)
    return found


def _nonempty(parsed: Parsed) -> Parsed:
    if not parsed.samples:
        raise BadInput(f"this {parsed.format} log has a header but no sample")
    for sample in parsed.samples:
        sample["source"] = parsed.format
    return parsed


def as_series(samples: list[Sample], device: str, interval: float) -> Series:
    """Without the first sample, which is the average since boot. Time stamps beat `interval`."""
    points, second = [], 0.0
    for before, sample in pairwise(samples):
        second += _apart(before["time"], sample["time"]) or interval
        point = {
            k: v for k, v in sample.items() if isinstance(v, int | float) and k != "since_boot"
        }
        points.append({"second": second, **point, **_disks(sample.get("devices", {}), device)})
    return columns(points)


def _apart(earlier: str | None, later: str | None) -> float:
    with suppress(ValueError, TypeError):
        form = "%I:%M:%S %p" if "M" in str(earlier) else "%H:%M:%S"
        return (datetime.strptime(str(later), form) - datetime.strptime(str(earlier), form)).seconds
    return 0


def _disks(devices: dict[str, dict[str, float]], only: str) -> dict[str, float]:
    """Each disk once: volumes, arrays and partitions repeat the IO of the disks under them."""
    if only and devices and only not in devices:
        raise BadInput(f"the log has no device {only!r}, only {', '.join(devices)}")
    real = [n for n in devices if re.fullmatch(r"([shv]|xv)d[a-z]+|nvme\d+n\d+|mmcblk\d+", n)]
    chosen = [devices[name] for name in ([only] if only else real or devices) if name in devices]
    found = {name: sum(d.get(name, 0) for d in chosen) for disk in chosen for name in disk}
    if "utilisation" in found:
        found["utilisation"] = max(disk.get("utilisation", 0) for disk in chosen)
    if "await_ms" in found:
        ios = [disk.get("reads", 0) + disk.get("writes", 0) for disk in chosen]
        found["await_ms"] = sum(
            d.get("await_ms", 0) * n for d, n in zip(chosen, ios, strict=True)
        ) / sum(ios)
    return found


FORMATS = [
    Format("vmstat", lambda text: bool(_VMSTAT.search(text)), parse_vmstat),
    Format("iostat", lambda text: "avg-cpu:" in text or bool(_IOSTAT.search(text)), parse_iostat),
]
