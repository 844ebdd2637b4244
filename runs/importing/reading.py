"""From a file's bytes to what it holds, whatever its encoding and format."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from runs.conditions import masked
from runs.discovery import collect
from runs.errors import BadInput
from runs.importing import blog, exported, host_logs, long_table, wide_table
from runs.importing.unpacking import File, Unpacker
from runs.results import Format, Parsed

ASSUMED_METRIC = "No metric is named, so the values are taken as qps. If not, set `metric`."
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_COLOURS = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B)|\ufeff")


def read_text(path: str | Path, limit: int) -> str:
    """The text of a file that has at most `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    try:
        if len(data) > limit:
            raise BadInput(f"it is over the limit of {limit // 2**20} MiB")
        return decode(data)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def decode(data: bytes) -> str:
    """The text in these bytes, with plain line ends and without a terminal's colours."""
    # The library takes symbols for damage, and scores "aâ†’b" above "a→b". So no score rules an
    # encoding out, and UTF-8 wins wherever it fits. The others come best first.
    matches = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    texts = [match for match in matches if "\0" not in str(match)]
    if not texts:
        raise BadInput("this is not a text file. If it is one, save it as UTF-8")
    text = str(max(texts, key=lambda match: match.encoding == "utf_8"))
    return _COLOURS.sub("", re.sub(r"\r+\n?", "\n", text))


def parse(text: str) -> Parsed:
    """Reads text in whichever format it is."""
    if not text.strip():
        raise BadInput("the file is empty")
    for table in (exported.FORMAT, long_table.FORMAT):
        if table.recognises(text):
            return table.parse(text)

    # The workloads stand above this package, so their formats are discovered, not imported.
    tools: list[Format] = [*collect("runs.workloads", "FORMAT"), *host_logs.FORMATS]
    # One log may hold the output of several tools.
    formats = [form for form in (*tools, blog.FORMAT) if form.recognises(text)]
    if formats:
        log = masked(text)
        return _together([(form.name, _attempt(form.parse, log)) for form in formats])

    if wide_table.FORMAT.recognises(text):
        return wide_table.parse(text)
    with_tabs = re.sub(r"(?m)^ +", "", text).replace("  ", "\t")  # for columns that spaces line up
    if wide_table.FORMAT.recognises(with_tabs):
        return wide_table.parse(re.sub(r"\t[\t ]*", "\t", with_tabs))
    raise BadInput(
        f"unknown format: expected the output of {', '.join(tool.name for tool in tools)}, "
        "or a table with columns such as test, metric and value"
    )


def _attempt(read: Callable[[Any], Parsed], content: Any) -> Parsed | BadInput:
    """What a reader makes of the content, or the error with which it refuses it."""
    try:
        parsed = read(content)
    except BadInput as error:
        return error
    for result in parsed.results:
        result.source.tool = result.source.tool or parsed.tool
    return parsed


def _together(parts: list[tuple[str, Parsed | BadInput]]) -> Parsed:
    """Joins the named parts that were read, and warns of those that were refused."""
    readable = []
    refused = []
    for name, part in parts:
        if isinstance(part, BadInput):
            refused.append((name, part))
        else:
            readable.append(part)
    if refused:
        name, error = refused[-1]
        # Beside a tool that failed, its telemetry is no result. A table is never half read.
        if name == blog.FORMAT.name or not any(part.results for part in readable):
            raise error
    whole = Parsed("+".join(dict.fromkeys(part.format for part in readable)), [])
    for name, error in refused:
        whole.warnings.append(f"Left out {name}: {error}")
    for part in readable:
        whole.results += part.results
        whole.samples += part.samples
        whole.warnings += part.warnings
        whole.metrics |= part.metrics
        whole.assumed_metric |= part.assumed_metric
    return whole


def _parse_bytes(data: bytes) -> Parsed:
    return parse(decode(data))


def read(file: File) -> Parsed | BadInput:
    """What a file holds, or the error that says why it cannot be read."""
    return _attempt(_parse_bytes, file.data)


def parse_file(path: str | Path) -> Parsed:
    """All that a file, folder or archive holds."""
    parts = [(file.name, read(file)) for file in Unpacker().paths([path])]
    if not parts:
        raise BadInput(f"{path} holds no file")
    try:
        parsed = _together(parts)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if parsed.assumed_metric:
        parsed.warnings.append(ASSUMED_METRIC)
    return parsed
