"""Reads fio's text and JSON. A measurement is one printed job section."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from runs.errors import BadInput, BadLine
from runs.results import Format, Parsed, Result
from runs.tool_output import NUMBER, in_mib, last, squeezed

_JSON = re.compile(r'\{\s*"fio version"')
_JOB = re.compile(
    r"(?P<name>\S{1,200}): \(groupid=\d+, jobs=(?P<jobs>\d{1,6})\): "
    r"err= ?(?P<error>\d+)(?P<reason>.*)"
)
_SIDE = re.compile(r"\b(read|write|trim) ?: (?:io|IOPS)=.*|\bfsync/fdatasync.*")
_BARE = re.compile(r"\b(read|write) ?: +(?:IOPS=[\d.kKmM]+, +BW=|io=\S+, +bw=)")
_MS = {"nsec": 1e-6, "usec": 1e-3, "msec": 1}
_THOUSANDS = {"": 1, "k": 1e3, "m": 1e6}
# A job's sides are its reads, writes, trims and syncs. Each has numbers by name.
Sides = dict[str, dict[str, float]]


class _Job(NamedTuple):
    result: Result
    error: str


class _Document(NamedTuple):
    """One of the JSON documents in a log."""

    content: dict[str, Any]
    line: int
    raw: str


def parse(text: str) -> Parsed:
    """Reads a result for each job that did IO without an error."""
    version = last(r"fio-([0-9][0-9.]*)", text)
    parsed = Parsed("fio", [], tool=f"fio {version}".strip())
    failures = []
    # fio can write both forms of one run, and then JSON is the exact one.
    runs = _from_json(text) if _JSON.search(text) else _from_text(text)
    for jobs in runs:
        _number_namesakes(jobs)
        for result, error in jobs:
            if error or not result.metrics:
                failures.append(f"job {result.test} at {result.where}: {error or 'it did no IO'}")
            else:
                parsed.results.append(result)
    notes = list(dict.fromkeys(re.findall(r"(?m)^(?:note|fio): (?!\().*", text)))[:5]
    if not parsed.results:
        raise BadInput(f"fio failed: {' '.join(failures[:1] + notes) or 'it printed no job'}")
    parsed.warnings = notes + [f"Left out {failure}" for failure in failures]
    return parsed


def _number_namesakes(jobs: list[_Job]) -> None:
    """Tells apart the jobs of one run that share a name. They are not repetitions."""
    in_all = Counter(job.result.test for job in jobs)
    so_far: Counter[str] = Counter()
    for result, _ in jobs:
        if in_all[result.test] > 1:
            so_far[result.test] += 1
            result.test += f" job {so_far[result.test]}"


def _metrics(sides: Sides) -> dict[str, float]:
    """A job's metrics. Empty if it neither read nor wrote."""
    active = {}
    for name, side in sides.items():
        if name in ("read", "write") and side.get("mib_s") and "iops" in side:
            active[name] = side
    if not active:
        return {}
    metrics = {
        "total_mib_s": sum(side["mib_s"] for side in active.values()),
        "ops_per_s": sum(side["iops"] for side in active.values()),
    }
    for name, side in active.items():
        metrics[f"{name}_mib_s"] = side["mib_s"]
        metrics[f"{name}_iops"] = side["iops"]
    metrics |= _latencies(list(active.values()), metrics["ops_per_s"])
    seconds = max(side.get("seconds", 0) for side in active.values())
    if seconds:
        metrics["elapsed_s"] = seconds
    for name, value in sides.get("sync", {}).items():
        if value:
            metrics[f"fsync_{name}_ms"] = value
    return metrics


def _latencies(sides: list[dict[str, float]], operations: float) -> dict[str, float]:
    metrics = {}
    if operations and all(side.get("avg") for side in sides):
        metrics["latency_avg_ms"] = sum(side["avg"] * side["iops"] for side in sides) / operations
    if len(sides) == 1:  # percentiles of reads and writes cannot be combined
        for percentile in ("p95", "p99"):
            if sides[0].get(percentile):
                metrics[f"latency_{percentile}_ms"] = sides[0][percentile]
    return metrics


def _from_json(text: str) -> Iterator[list[_Job]]:
    """The jobs of each run in fio's JSON."""
    for document in _documents(text):
        try:
            jobs = document.content.get("jobs") or document.content.get("client_stats", [])
            yield [_json_job(job, document) for job in jobs]
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise BadLine(document.line, f"this is not JSON as fio writes it: {error!r}") from None


def _documents(text: str) -> list[_Document]:
    """The last document of each run. With --status-interval, a run prints many."""
    documents: list[_Document] = []
    line = 1
    position = 0
    for opening in _JSON.finditer(text):
        line += text.count("\n", position, opening.start())
        position = opening.start()
        try:
            content, end = json.JSONDecoder().raw_decode(text, position)
            if documents and _continues(documents[-1].content, content):
                documents.pop()
            documents.append(_Document(content, line, text[position:end]))
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise BadLine(line, f"fio's JSON is cut short or damaged: {error}") from None
    return documents


def _continues(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Whether the later document is the same run a little further on."""
    for document in (earlier, later):
        if not document.get("jobs") or "timestamp" not in document:
            return False
    earlier_elapsed = earlier["jobs"][0]["elapsed"]
    later_elapsed = later["jobs"][0]["elapsed"]
    earlier_start = earlier["timestamp"] - earlier_elapsed
    later_start = later["timestamp"] - later_elapsed
    started_together = abs(earlier_start - later_start) <= 1
    return bool(started_together and 1 < earlier_elapsed <= later_elapsed)


def _json_job(job: dict, document: _Document) -> _Job:
    sides: Sides = {}
    for name in ("read", "write", "sync"):
        if job.get(name):
            sides[name] = _json_side(name, job[name])
    threads = _json_threads(job, document.content)
    where = f"line {document.line}"
    result = Result(str(job["jobname"]), threads, _metrics(sides), raw=document.raw, where=where)
    if job.get("error"):
        return _Job(result, f"error {job['error']}")
    return _Job(result, "")


def _json_side(name: str, block: dict) -> dict[str, float]:
    """The figures of one side of a job, such as its reads, from fio's JSON."""
    if "lat_ns" in block:
        suffix = "_ns"
        to_ms = _MS["nsec"]
    else:
        suffix = ""
        to_ms = _MS["usec"]
    latency = block.get(f"lat{suffix}", {})
    percentiles = latency.get("percentile") or block.get(f"clat{suffix}", {}).get("percentile", {})
    side = {
        "p95": percentiles.get("95.000000", 0) * to_ms,
        "p99": percentiles.get("99.000000", 0) * to_ms,
        "avg": latency.get("mean", 0) * to_ms,
    }
    if name != "sync":
        side["mib_s"] = block.get("bw_bytes", block["bw"] * 1024) / 2**20
        side["iops"] = float(block["iops"])
        side["seconds"] = block["runtime"] / 1000
    for value in side.values():
        if not math.isfinite(value) or value < 0:
            raise ValueError("a number is negative or not finite")
    return side


def _json_threads(job: dict, document: dict) -> int:
    options = document.get("global options", {}) | job.get("job options", {})
    # Without group_reporting each copy of a job has a section, which still lists numjobs.
    names = [other["jobname"] for other in document.get("jobs", ())]
    if names.count(job["jobname"]) > 1:
        return 1
    return max(1, int(options.get("numjobs", 1)))


def _from_text(text: str) -> Iterator[list[_Job]]:
    """The jobs of each run in fio's ordinary output."""
    if "(groupid=" not in text:
        text = _with_headings(text)
    raw_lines = text.split("\n")
    lines = squeezed(text).split("\n")
    starts = [i for i, line in enumerate(lines) if "(groupid=" in line or _ends_a_run(line)]
    jobs: list[_Job] = []
    for start, end in pairwise([*starts, len(lines)]):
        heading = _JOB.search(lines[start])
        if not heading:
            yield jobs
            jobs = []
            continue
        metrics = _metrics(_text_sides("\n".join(lines[start:end])))
        threads = int(heading["jobs"]) or None
        result = Result(heading["name"], threads, metrics, where=f"line {start + 1}")
        result.raw = "\n".join(raw_lines[start:end])
        error = ""
        if int(heading["error"]):
            error = f"err={heading['error']}{heading['reason']}"
        jobs.append(_Job(result, error))
    yield jobs


def _with_headings(text: str) -> str:
    """Puts back the jobs' headings, which blogs often cut off.

    A new run starts at each read, and at a write that follows a write.
    """
    lines = []
    previous_direction = ""
    for line in text.split("\n"):
        side = _BARE.search(line)
        if side:
            direction = side[1]
            if not (previous_direction == "read" and direction == "write"):
                lines += ["Run status group", "fio: (groupid=0, jobs=0): err= 0:"]
            previous_direction = direction
        lines.append(line)
    return "\n".join(lines)


def _ends_a_run(line: str) -> bool:
    return bool(re.search(r"Run status group|Starting \d+ (process|thread)", line))


def _text_sides(section: str) -> Sides:
    headings = list(_SIDE.finditer(section))
    starts = [heading.start() for heading in headings]
    sides = {}
    for heading, (start, end) in zip(headings, pairwise([*starts, len(section)]), strict=True):
        sides[heading[1] or "sync"] = _text_side(section[start:end])
    return sides


def _text_side(block: str) -> dict[str, float]:
    """The figures of one side of a job, such as its reads, from fio's text."""
    side = {}
    iops = re.search(rf"(?i)iops= ?{NUMBER}([km]?) ?,", block)
    if iops:
        side["iops"] = float(iops[1]) * _THOUSANDS[iops[2].lower()]
    # Binary in every version: 2.x only leaves out the i. With kb_base=1000, 3.x prints kB first.
    first_line = block.partition("\n")[0]
    rate = re.search(rf"{NUMBER}([KMGT])iB/s", first_line)
    if not rate:
        rate = re.search(rf"(?:bw|BW)= ?{NUMBER} ?([KMGT]?)B/s", first_line)
    if rate:
        side["mib_s"] = in_mib(rate[1], rate[2])
    runtime = re.search(r"(\d{1,15})msec", first_line)
    if runtime:
        side["seconds"] = int(runtime[1]) / 1000
    average = re.search(rf"\b(?:lat|sync) \(([num]sec)\): min=.*?avg= ?{NUMBER},", block)
    if average:
        side["avg"] = float(average[2]) * _MS[average[1]]
    percentiles = re.search(r"\b(?:c?lat|sync) percentiles \(([num]sec)\)", block)
    if percentiles:
        table = block[percentiles.end() :]
        for rank, value in re.findall(r"\b(95|99)\.00th=\[ ?(\d{1,18})]", table):
            side.setdefault(f"p{rank}", int(value) * _MS[percentiles[1]])
    return side


def _recognises(text: str) -> bool:
    return bool(_JSON.search(text) or _BARE.search(text)) or "(groupid=" in text


FORMAT = Format("fio", _recognises, parse)
