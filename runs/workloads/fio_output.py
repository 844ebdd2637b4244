"""Reads fio's text and JSON. A measurement is one printed job section."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from runs.errors import BadInput
from runs.results import Format, Parsed, Result
from runs.tool_output import NUMBER, last, squeezed

_JSON = re.compile(r'\{\s*"fio version"')
_JOB = re.compile(r"(\S{1,200}): \(groupid=\d+, jobs=(\d{1,6})\): err= ?(\d+)(.*)")
_SIDE = re.compile(r"\b(read|write|trim) ?: (?:io|IOPS)=.*|\bfsync/fdatasync.*")
_BARE = re.compile(r"\b(read|write) ?: +(?:IOPS=[\d.kKmM]+, +BW=|io=\S+, +bw=)")
_MS = {"nsec": 1e-6, "usec": 1e-3, "msec": 1}
Sides = dict[str, dict[str, float]]


def parse(text: str) -> Parsed:
    parsed = Parsed("fio", [], tool=f"fio {last(r'fio-([0-9][0-9.]*)', text)}".strip())
    failures = []
    # fio can write both forms of one run, and then JSON is the exact one.
    for run in (_from_json if _JSON.search(text) else _from_text)(text):
        names, seen = Counter(result.test for result, _ in run), Counter[str]()
        for result, error in run:
            if names[result.test] > 1:  # jobs that ran side by side are no repetitions
                seen[result.test] += 1
                result.test += f" job {seen[result.test]}"
            if error or not result.metrics:
                failures.append(f"job {result.test} at {result.where}: {error or 'it did no IO'}")
            else:
                parsed.results.append(result)
    notes = list(dict.fromkeys(re.findall(r"(?m)^(?:note|fio): (?!\().*", text)))[:5]
    if not parsed.results:
        raise BadInput(f"fio failed: {' '.join(failures[:1] + notes) or 'it printed no job'}")
    parsed.warnings = notes + [f"Left out {failure}" for failure in failures]
    return parsed


def _metrics(sides: Sides) -> dict[str, float]:
    sync = {f"fsync_{name}_ms": value for name, value in sides.pop("sync", {}).items() if value}
    sides = {name: side for name, side in sides.items() if side.get("mib_s") and "iops" in side}
    sides.pop("trim", None)
    if not sides:
        return {}
    operations = sum(side["iops"] for side in sides.values())
    found = {"total_mib_s": sum(side["mib_s"] for side in sides.values()), "ops_per_s": operations}
    for name, side in sides.items():
        found |= {f"{name}_mib_s": side["mib_s"], f"{name}_iops": side["iops"]}
    if operations and all(side.get("avg") for side in sides.values()):
        found["latency_avg_ms"] = sum(s["avg"] * s["iops"] for s in sides.values()) / operations
    if len(sides) == 1:  # percentiles of reads and writes cannot be combined
        found |= {f"latency_{p}_ms": side[p] for p in ("p95", "p99") if side.get(p)}
    if seconds := max(side.get("seconds", 0) for side in sides.values()):
        found["elapsed_s"] = seconds
    return found | sync


def _from_json(text: str) -> Iterator[list[tuple[Result, str]]]:
    documents: list[tuple[dict[str, Any], str, str]] = []
    line, position = 1, 0
    for start in _JSON.finditer(text):
        line, position = line + text.count("\n", position, start.start()), start.start()
        try:
            document, end = json.JSONDecoder().raw_decode(text, position)
            # With --status-interval, each document is the same run a little further on.
            if documents and _continues(documents[-1][0], document):
                documents.pop()
            documents.append((document, f"line {line}", text[position:end]))
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise BadInput(f"line {line}: fio's JSON is cut short or damaged: {error}") from None
    for document, where, raw in documents:
        try:
            jobs = document.get("jobs") or document.get("client_stats", [])
            yield [_json_job(job, document, where, raw) for job in jobs]
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise BadInput(f"{where}: this is not JSON as fio writes it: {error!r}") from None


def _continues(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    if not all(d.get("jobs") and "timestamp" in d for d in (earlier, later)):
        return False
    (first, began), (second, also) = (
        (d["jobs"][0]["elapsed"], d["timestamp"] - d["jobs"][0]["elapsed"])
        for d in (earlier, later)
    )
    return bool(second >= first and abs(began - also) <= 1 < first)


def _json_job(job: dict, document: dict, where: str, raw: str) -> tuple[Result, str]:
    sides: Sides = {}
    for name in filter(job.get, ("read", "write", "sync")):
        block = job[name]
        suffix, scale = ("_ns", 1e-6) if "lat_ns" in block else ("", 1e-3)
        total = block.get(f"lat{suffix}", {})
        ranks = total.get("percentile") or block.get(f"clat{suffix}", {}).get("percentile", {})
        side = {f"p{p}": ranks.get(f"{p}.000000", 0) * scale for p in (95, 99)}
        side["avg"] = total.get("mean", 0) * scale
        if name != "sync":
            side["mib_s"] = block.get("bw_bytes", block["bw"] * 1024) / 2**20
            side |= {"iops": float(block["iops"]), "seconds": block["runtime"] / 1000}
        if not all(math.isfinite(value) and value >= 0 for value in side.values()):
            raise ValueError("a number is negative or not finite")
        sides[name] = side
    options = document.get("global options", {}) | job.get("job options", {})
    # Without group_reporting each copy of a job has a section, which still lists numjobs.
    copies = sum(other["jobname"] == job["jobname"] for other in document.get("jobs", ()))
    threads = 1 if copies > 1 else max(1, int(options.get("numjobs", 1)))
    result = Result(str(job["jobname"]), threads, _metrics(sides), raw=raw, where=where)
    return result, f"error {job['error']}" if job.get("error") else ""


def _from_text(text: str) -> Iterator[list[tuple[Result, str]]]:
    if "(groupid=" not in text:
        text = _headed(text)
    raw, lines = text.split("\n"), squeezed(text).split("\n")
    marks = [i for i, line in enumerate(lines) if "(groupid=" in line or _ends_a_run(line)]
    run: list[tuple[Result, str]] = []
    for start, end in zip(marks, [*marks[1:], len(lines)], strict=False):
        if not (job := _JOB.search(lines[start])):
            yield run
            run = []
            continue
        section = "\n".join(lines[start:end])
        heads = list(_SIDE.finditer(section))
        ends = [head.start() for head in heads[1:]] + [len(section)]
        sides = {
            head[1] or "sync": _text_side(section[head.start() : stop])
            for head, stop in zip(heads, ends, strict=False)
        }
        result = Result(job[1], int(job[2]) or None, _metrics(sides), where=f"line {start + 1}")
        result.raw = "\n".join(raw[start:end])
        run.append((result, f"err={job[3]}{job[4]}" if int(job[3]) else ""))
    yield run


def _headed(text: str) -> str:
    """Blogs often cut a job's heading off. A new run starts where a direction comes again."""
    lines, seen = [], {"read", "write"}
    for line in text.split("\n"):
        if found := _BARE.search(line):
            if found[1] in seen or found[1] == "read":
                lines += ["Run status group", "fio: (groupid=0, jobs=0): err= 0:"]
                seen = set()
            seen.add(found[1])
        lines.append(line)
    return "\n".join(lines)


def _ends_a_run(line: str) -> bool:
    return bool(re.search(r"Run status group|Starting \d+ (process|thread)", line))


def _text_side(block: str) -> dict[str, float]:
    side = {}
    if iops := re.search(rf"(?i)iops= ?{NUMBER}([km]?) ?,", block):
        side["iops"] = float(iops[1]) * {"": 1, "k": 1e3, "m": 1e6}[iops[2].lower()]
    # Binary in every version: 2.x only leaves out the i. With kb_base=1000, 3.x prints kB first.
    head = block.partition("\n")[0]
    if rate := re.search(rf"{NUMBER}([KMGT])iB/s", head) or re.search(
        rf"(?:bw|BW)= ?{NUMBER} ?([KMGT]?)B/s", head
    ):
        side["mib_s"] = float(rate[1]) * 1024.0 ** (" KMGT".index(rate[2] or " ") - 2)
    if time := re.search(r"(\d{1,15})msec", head):
        side["seconds"] = int(time[1]) / 1000
    if average := re.search(rf"\b(?:lat|sync) \(([num]sec)\): min=.*?avg= ?{NUMBER},", block):
        side["avg"] = float(average[2]) * _MS[average[1]]
    if unit := re.search(r"\b(?:c?lat|sync) percentiles \(([num]sec)\)", block):
        for p, value in re.findall(r"\b(95|99)\.00th=\[ ?(\d{1,18})]", block[unit.end() :]):
            side.setdefault(f"p{p}", int(value) * _MS[unit[1]])
    return side


FORMAT = Format(
    "fio", lambda text: bool(_JSON.search(text) or _BARE.search(text)) or "(groupid=" in text, parse
)
