"""Reads sysbench's output, whichever test printed it."""

import re
from collections.abc import Iterator

from runs.errors import BadInput
from runs.results import Format, Parsed, Result, Series
from runs.tool_output import NUMBER, columns, in_mib, squeezed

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
_OLD_OLTP_INTERVAL = re.compile(
    rf"reads: {NUMBER}, writes: {NUMBER}, response time: {NUMBER}ms \((\d+)%"
)
_FILEIO_INTERVAL = re.compile(rf"reads: {NUMBER} Mi?B/s writes: {NUMBER} Mi?B/s")
_EVENTS_INTERVAL = re.compile(rf"eps: {NUMBER}")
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
_ELAPSED = rf"(?:total time|time elapsed): {NUMBER}s"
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
    """Whether the text has a run of sysbench, or the error that ended one."""
    died = _FATAL.search(text) and re.search(r"\.lua:\d+|MySQL error|mysql_\w+\(\)", text)
    return bool(_BANNER.search(text) or _SUMMARY.search(squeezed(text)) or died)


def parse(text: str) -> Parsed:
    """Reads a result for each run that finished, and warns of the others."""
    parsed = Parsed("sysbench", [])
    failures = []
    for start, lines in _sections(text):
        raw = "\n".join(lines)
        section = squeezed(raw)
        where = f"line {start}"
        banner = _BANNER.search(section)
        if banner:
            parsed.tool = f"sysbench {banner[1]}"
        elif "OLTP test statistics:" in section and not parsed.tool:
            parsed.tool = "sysbench 0.x"
        fatal = list(dict.fromkeys(_FATAL.findall(section)))
        if fatal:
            failures.append(" ".join(fatal[:3]))
            parsed.warnings.append(f"The run at {where} failed, and is left out: {fatal[0]}")
            continue
        result = _read_run(section, where, parsed.warnings)
        if result:
            result.raw = raw
            result.source.tool = parsed.tool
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
    start = 1
    lines: list[str] = []
    began = summarised = in_checkpoint = False
    for number, line in enumerate(text.splitlines(), 1):
        plain = " ".join(line.split())
        is_summary = bool(_SUMMARY.search(plain))
        has_figures = is_summary or bool(_INTERVAL.search(plain))
        starts_another = (
            _BANNER.search(plain)
            or (began and _STARTS_A_RUN.search(plain))
            or (summarised and has_figures)
        )
        if starts_another:
            yield start, lines
            start = number
            lines = []
            began = summarised = in_checkpoint = False
        lines.append(line)
        if has_figures or "Threads started!" in plain:
            began = True
        if is_summary:
            summarised = not in_checkpoint  # a checkpoint's summary does not end the run
            in_checkpoint = False
        if _CHECKPOINT in plain:
            in_checkpoint = True
    yield start, lines


def _read_run(section: str, where: str, warnings: list[str]) -> Result | None:
    """The result in one run's lines. None if they have no final summary."""
    summaries = list(_SUMMARY.finditer(section)) or list(_GENERAL.finditer(section))
    checkpoints = section.count(_CHECKPOINT)
    if len(summaries) <= checkpoints:
        return None
    if checkpoints:
        warnings.append(f"The run at {where} has checkpoints; only the time after the last counts.")
    summary = section[summaries[-1].start() :]
    metrics = _rates(summary)
    if not metrics:
        return None
    test = _test(section, metrics)
    metrics |= _latencies(summary, where, warnings)
    elapsed = re.search(_ELAPSED, summary)
    if elapsed:
        metrics["elapsed_s"] = float(elapsed[1])
    errors = re.search(rf"(?:ignored errors|deadlocks): (\d{{1,20}}) \({NUMBER} per", summary)
    if errors:
        count, rate = errors.groups()
        metrics["errors_per_s"] = float(rate)
        # Two decimals round a few errors in a long run down to none.
        if not float(rate) and metrics.get("elapsed_s") and not checkpoints:
            metrics["errors_per_s"] = int(count) / metrics["elapsed_s"]
    result = Result(test, _threads(section) or None, metrics, series=_series(section), where=where)
    for name, value in metrics.items():
        if "latency" in name and value == PERCENTILE_CAP:
            result.remarks.setdefault("capped", f"{name} is at sysbench's cap")
    return result


def _rates(summary: str) -> dict[str, float]:
    """The metrics of a summary that count something a second."""
    rates = {}
    for name, pattern in _RATES.items():
        printed = re.search(pattern, summary)
        if printed:
            rates[name] = float(printed[1])
    transferred = re.search(rf"transferred (?:\S+ )?\({NUMBER} ?([KMGT]?)i?[bB]/sec\)", summary)
    if transferred:
        rates["total_mib_s"] = in_mib(transferred[1], transferred[2])
    elif "read_mib_s" in rates and "write_mib_s" in rates:
        rates["total_mib_s"] = round(rates["read_mib_s"] + rates["write_mib_s"], 2)
        rates["ops_per_s"] = round(rates.get("read_iops", 0) + rates.get("write_iops", 0), 2)
    counted = re.search(rf"{_ELAPSED}\n.*total number of events: (\d{{1,20}})\n", summary)
    if counted and _GENERAL.match(summary):
        seconds, events = counted.groups()
        if float(seconds):
            rates["events_per_s"] = int(events) / float(seconds)
    return rates


def _threads(section: str) -> int:
    """The threads in the run's heading, or else the most that it reported. 0 if it never says."""
    heading = re.search(r"Number of threads: (\d{1,9})", section)
    if heading:
        return int(heading[1])
    running = [int(interval[2] or 0) for interval in _INTERVAL.finditer(section)]
    return max(running, default=0)


def _test(section: str, metrics: dict[str, float]) -> str:
    """A name for the test, from what it printed. sysbench does not print the name itself."""
    if "qps" in metrics or "tps" in metrics:
        return "oltp"
    if "events_per_s" not in metrics:
        for words, mode in _FILE_MODES.items():
            if f"Doing {words} test" in section:
                return f"fileio-{mode}"
        return "fileio"
    if re.search(r"CPU speed|[Pp]rime number", section):
        return "cpu"
    if re.search(r"(?:Total operations|performed):", section):
        return "memory"
    return "sysbench"


def _latencies(summary: str, where: str, warnings: list[str]) -> dict[str, float]:
    """The latencies in a run's summary. Any that cannot be trusted adds to `warnings`."""
    printed = {}
    average = re.search(rf"\bavg: {_LATENCY}", summary)
    if average:
        printed["latency_avg_ms"] = _in_ms(average[1], average[2])
    percentile = re.search(rf"\b(\d{{1,3}})(?:th)? percentile: {_LATENCY}", summary)
    if percentile:
        printed[f"latency_p{percentile[1]}_ms"] = _in_ms(percentile[2], percentile[3])
    metrics = {}
    for name, value in printed.items():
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


def _in_ms(digits: str, unit: str | None) -> float:
    if unit == "s":
        return round(float(digits) * 1000, 4)
    return round(float(digits), 4)


def _series(section: str) -> Series:
    points = []
    for line in section.splitlines():
        interval = _INTERVAL.search(line)
        if interval:
            points.append({"second": float(interval[1])} | _interval_figures(line))
    return columns(points)


def _interval_figures(line: str) -> dict[str, float]:
    """The figures in one line of progress."""
    figures = {}
    for name in ("qps", "tps"):
        rate = re.search(rf"{name}: {NUMBER}", line)
        if rate and float(rate[1]) < 1e12:  # a counter that wraps prints about 1.8e19
            figures[name] = float(rate[1])
    latency = re.search(rf"lat(?:ency)? \(ms,(\d{{1,3}})%\): {NUMBER}", line)
    if latency and float(latency[2]):
        figures[f"latency_p{latency[1]}_ms"] = float(latency[2])
    old_oltp = _OLD_OLTP_INTERVAL.search(line)
    fileio = _FILEIO_INTERVAL.search(line)
    events = _EVENTS_INTERVAL.search(line)
    if old_oltp:
        reads, writes, milliseconds, percentile = old_oltp.groups()
        figures["qps"] = float(reads) + float(writes)
        figures[f"latency_p{percentile}_ms"] = float(milliseconds)
    elif fileio:
        figures["total_mib_s"] = round(float(fileio[1]) + float(fileio[2]), 2)
    elif events:
        figures["events_per_s"] = float(events[1])
    return figures


def _warn_of_mixed_tests(parsed: Parsed) -> None:
    """The output never names its script, but queries per transaction tell many apart."""
    mixes = set()
    for result in parsed.results:
        if result.metrics.get("tps") and "qps" in result.metrics:
            mixes.add(round(result.metrics["qps"] / result.metrics["tps"]))
    if len(mixes) > 1:
        listed = " and ".join(map(str, sorted(mixes)))
        parsed.warnings.append(
            f"These runs look like different tests ({listed} queries per "
            "transaction). To keep them apart, split the log and name each test."
        )


FORMAT = Format("sysbench", recognises, parse)
