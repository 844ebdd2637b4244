"""Reads sysbench's output, whichever test printed it."""

import re
from collections.abc import Iterator

from runs.errors import BadInput
from runs.results import Format, Parsed, Result, Series
from runs.tool_output import NUMBER, columns, squeezed

PERCENTILE_CAP = 100_000.0  # ms: the top of sysbench's histogram

_BANNER = re.compile(r"\bsysbench (\d+\.\d+[\w.\-]*)(?::| \()")
_SUMMARY = re.compile(
    r"SQL statistics:|OLTP test statistics:|CPU speed:|File operations:|Total operations:"
    r"|Operations performed:|\bread: IOPS=[\d.]+ [\d.]+ MiB/s"
)
# All that some tests print, such as cpu before 1.0.
_GENERAL = re.compile(r"General statistics:|Test execution summary:|events/s \(eps\):")
_FATAL = re.compile(r"\bFATAL: .*")
_STARTS_A_RUN = re.compile(r"Running the test with following options|Number of threads:")
_INTERVAL = re.compile(rf"\[ ?{NUMBER}s ?\] (?:(?:thds|threads): (\d{{1,9}}),? [te]ps|reads): ")
_CHECKPOINT = "Checkpoint report:"

# Each ends in a word or in sysbench's fixed decimals, so a number that was cut short is not read.
_RATES = {
    "qps": rf"(?:queries|read/write requests): \d+ \({NUMBER} per sec\.\)",
    "tps": rf"transactions: \d+ \({NUMBER} per sec\.\)",
    "events_per_s": r"(?:per second: |(?:Total operations|performed): \d+ \( ?)(\d{1,20}\.\d\d)",
    "read_mib_s": r"(?:read, MiB/s:|read: IOPS=[\d.]+) (\d{1,20}\.\d\d)",
    "write_mib_s": r"(?:written, MiB/s:|write: IOPS=[\d.]+) (\d{1,20}\.\d\d)",
    "read_iops": r"(?:\breads/s: |read: IOPS=)(\d{1,20}\.\d\d)",
    "write_iops": r"(?:\bwrites/s: |write: IOPS=)(\d{1,20}\.\d\d)",
    "ops_per_s": rf"\b{NUMBER} Requests/sec executed",
}
_LATENCY = r"(\d{1,20}\.\d\d(?:\d\d)?)(ms|s)?"
_FILE_MODES = {
    "sequential write (creation)": "seqwr",
    "sequential rewrite": "seqrewr",
    "sequential read": "seqrd",
    "random read": "rndrd",
    "random write": "rndwr",
    "random r/w": "rndrw",
}


def recognises(text: str) -> bool:
    died = _FATAL.search(text) and re.search(r"\.lua:\d+|MySQL error|mysql_\w+\(\)", text)
    return bool(_BANNER.search(text) or _SUMMARY.search(squeezed(text)) or died)


def parse(text: str) -> Parsed:
    parsed = Parsed("sysbench", [])
    failures = []
    for start, lines in _sections(text):
        section = squeezed("\n".join(lines))
        where = f"line {start}"
        if banner := _BANNER.search(section):
            parsed.tool = f"sysbench {banner[1]}"
        elif "OLTP test statistics:" in section:
            parsed.tool = parsed.tool or "sysbench 0.x"
        if fatal := list(dict.fromkeys(_FATAL.findall(section))):
            failures.append(" ".join(fatal[:3]))
            parsed.warnings.append(f"The run at {where} failed, and is left out: {fatal[0]}")
        elif result := _read_run(section, where, parsed.warnings):
            result.raw, result.source.tool = "\n".join(lines), parsed.tool
            parsed.results.append(result)
        elif "Threads started!" in section or _INTERVAL.search(section):
            parsed.warnings.append(f"The run at {where} has no summary, and is left out.")
    if not parsed.results:
        if failures:
            raise BadInput(f"sysbench failed: {failures[0]}")
        raise BadInput("this sysbench output has no summary of a finished run")
    _warn_of_mixed_tests(parsed)
    return parsed


def _sections(text: str) -> Iterator[tuple[int, list[str]]]:
    """The lines of each run, with the number of its first. Any heading may have been cut off."""
    start, lines = 1, list[str]()
    began = summarised = checkpoint = False
    for number, line in enumerate(text.splitlines(), 1):
        plain = " ".join(line.split())
        summary, interval = _SUMMARY.search(plain), _INTERVAL.search(plain)
        if (
            _BANNER.search(plain)
            or (began and _STARTS_A_RUN.search(plain))
            or (summarised and (summary or interval))
        ):
            yield start, lines
            start, lines = number, []
            began = summarised = checkpoint = False
        lines.append(line)
        began = began or bool(summary or interval) or "Threads started!" in plain
        if summary:
            summarised, checkpoint = not checkpoint, False
        checkpoint = checkpoint or _CHECKPOINT in plain
    yield start, lines


def _read_run(section: str, where: str, warnings: list[str]) -> Result | None:
    summaries = list(_SUMMARY.finditer(section)) or list(_GENERAL.finditer(section))
    checkpoints = section.count(_CHECKPOINT)
    if len(summaries) <= checkpoints:
        return None
    if checkpoints:
        warnings.append(f"The run at {where} has checkpoints; only the time after the last counts.")
    summary = section[summaries[-1].start() :]
    metrics = {
        n: float(m[1]) for n, pattern in _RATES.items() if (m := re.search(pattern, summary))
    }
    if moved := re.search(rf"transferred (?:\S+ )?\({NUMBER} ?([KMGT]?)i?[bB]/sec\)", summary):
        metrics["total_mib_s"] = float(moved[1]) * 1024.0 ** (" KMGT".index(moved[2] or " ") - 2)
    elif "read_mib_s" in metrics and "write_mib_s" in metrics:
        metrics["total_mib_s"] = round(metrics["read_mib_s"] + metrics["write_mib_s"], 2)
        metrics["ops_per_s"] = round(metrics.get("read_iops", 0) + metrics.get("write_iops", 0), 2)
    counted = re.search(
        rf"(?:total time|time elapsed): {NUMBER}s\n.*total number of events: (\d{{1,20}})\n",
        summary,
    )
    if _GENERAL.match(summary) and counted and float(counted[1]):
        metrics["events_per_s"] = int(counted[2]) / float(counted[1])
    if not metrics:
        return None
    test = _test(section, metrics)
    metrics |= _latencies(summary, where, warnings)
    if elapsed := re.search(rf"(?:total time|time elapsed): {NUMBER}s", summary):
        metrics["elapsed_s"] = float(elapsed[1])
    if errors := re.search(rf"(?:ignored errors|deadlocks): (\d{{1,20}}) \({NUMBER} per", summary):
        # Two decimals round a few errors in a long run down to none.
        seconds = metrics.get("elapsed_s")
        exact = int(errors[1]) / seconds if seconds and not checkpoints else 0.0
        metrics["errors_per_s"] = float(errors[2]) or exact
    threads = None
    if found := re.search(r"Number of threads: (\d{1,9})", section):
        threads = int(found[1])
    elif running := [int(match[2]) for match in _INTERVAL.finditer(section) if match[2]]:
        threads = max(running)
    capped = [name for name in metrics if "latency" in name and metrics[name] == PERCENTILE_CAP]
    remarks = {"capped": f"{capped[0]} is at sysbench's cap"} if capped else {}
    return Result(test, threads or None, metrics, {}, _series(section), "", remarks, where=where)


def _test(section: str, metrics: dict[str, float]) -> str:
    if metrics.keys() & {"qps", "tps"}:
        return "oltp"
    if "events_per_s" not in metrics:
        mode = next((m for words, m in _FILE_MODES.items() if f"Doing {words} test" in section), "")
        return f"fileio-{mode}".rstrip("-")
    if re.search(r"CPU speed|[Pp]rime number", section):
        return "cpu"
    return "memory" if re.search(r"(?:Total operations|performed):", section) else "sysbench"


def _latencies(summary: str, where: str, warnings: list[str]) -> dict[str, float]:
    printed = {}
    if average := re.search(rf"\bavg: {_LATENCY}", summary):
        printed["latency_avg_ms"] = average.groups()
    if percentile := re.search(rf"\b(\d{{1,3}})(?:th)? percentile: {_LATENCY}", summary):
        printed[f"latency_p{percentile[1]}_ms"] = percentile.groups()[1:]
    metrics = {}
    for name, (digits, unit) in printed.items():
        value = round(float(digits) * (1000 if unit == "s" else 1), 4)
        if value == 0:
            warnings.append(f"The run at {where} prints {name} as 0.00, which means unknown.")
            continue
        if value == PERCENTILE_CAP:
            warnings.append(
                f"The run at {where} has {name} at sysbench's cap: read it as at least."
            )
        metrics[name] = value
    # The average has two decimals, so 0.02 against 0.03 ms would read as a 50% change.
    # The sum and the count give it exactly.
    total = re.search(r"\bsum: (\d{1,20}\.\d\d)", summary)
    events = re.search(r"total number of events: ([1-9]\d{0,19})", summary)
    if average and total and events:
        exact = float(total[1]) / int(events[1])
        if exact > 0 and abs(exact - float(average[1])) <= 0.0051:
            metrics["latency_avg_us"] = exact * 1000
    return metrics


def _series(section: str) -> Series:
    points = []
    for line in section.splitlines():
        if not (interval := _INTERVAL.search(line)):
            continue
        point = {"second": float(interval[1])}
        for name in ("qps", "tps"):
            # A counter that wraps prints about 1.8e19.
            if (rate := re.search(rf"{name}: {NUMBER}", line)) and float(rate[1]) < 1e12:
                point[name] = float(rate[1])
        latency = re.search(rf"lat(?:ency)? \(ms,(\d{{1,3}})%\): {NUMBER}", line)
        if latency and float(latency[2]):
            point[f"latency_p{latency[1]}_ms"] = float(latency[2])
        if old := re.search(
            rf"reads: {NUMBER}, writes: {NUMBER}, response time: {NUMBER}ms \((\d+)%", line
        ):
            point |= {"qps": float(old[1]) + float(old[2]), f"latency_p{old[4]}_ms": float(old[3])}
        elif moved := re.search(rf"reads: {NUMBER} Mi?B/s writes: {NUMBER} Mi?B/s", line):
            point["total_mib_s"] = round(float(moved[1]) + float(moved[2]), 2)
        elif events := re.search(rf"eps: {NUMBER}", line):
            point["events_per_s"] = float(events[1])
        points.append(point)
    return columns(points)


def _warn_of_mixed_tests(parsed: Parsed) -> None:
    """The output never names its script, but queries per transaction tell many apart."""
    rates = (result.metrics for result in parsed.results)
    mixes = sorted({round(m["qps"] / m["tps"]) for m in rates if m.get("tps") and "qps" in m})
    if len(mixes) > 1:
        parsed.warnings.append(
            f"These runs look like different tests ({' and '.join(map(str, mixes))} queries per "
            "transaction). To keep them apart, split the log and name each test."
        )


FORMAT = Format("sysbench", recognises, parse)
