"""A table with a column for each thread count, variant or metric."""

import re

from runs import conditions, metrics
from runs.errors import BadLine
from runs.importing import long_table
from runs.importing.long_table import COLUMNS, Rows, heading
from runs.results import Format, Parsed
from runs.validation import check_key

ASSUMED = "qps"
NOTHING = ("-", "–", "—", "n/a", "na")
_THREADS = re.compile(
    r"(?:(?:threads?|clients?|thr|t|c)[_=:-]*)?([1-9]\d{0,5})(?:\.0)?[_-]?(?:threads?|clients?|thr|t)?"
)
_RATIO = re.compile(r"ratio|%|÷|\bvs\b|speed-?up|^(change|delta|diff(erence)?)$", re.IGNORECASE)
_DERIVED = re.compile(r"(?i)\bratio\b|^(total|sum|average|avg|(geo)?mean):?$")
_LOOKS_NUMERIC = re.compile(r"(?i)[-+]?([\d.,'’ \u00a0\u202f]+(e[-+]?\d+)?|nan|inf(inity)?)")
_NAMES = {"benchmark": "test", "workload": "test", "test_name": "test", "config": "variant"}


def _role(printed: str) -> tuple[str, str]:
    """The long table's column that it is, or the one that its heading is a value of."""
    name = heading(printed)
    name = _NAMES.get(name, name)
    if name in COLUMNS or name in conditions.KEYS or name.startswith(conditions.SETTING):
        return name, ""
    if threads := _THREADS.fullmatch(name):
        return "threads", threads[1]
    return ("metric", name) if metrics.known(name) else ("variant", printed)


def _is_header(cells: list[str]) -> bool:
    roles = [_role(cell) for cell in cells if cell]
    labels = [role for role, value in roles if not value]
    counts = [int(value) for role, value in roles if role == "threads" and value]
    if counts and not labels:  # a row of results looks the same, but does not ascend from a few
        return len(counts) > 1 and counts == sorted(set(counts)) and counts[0] <= 16
    return len(roles) > max(1, len(labels)) and bool(labels)


def _name_columns(printed: list[str]) -> list[str]:
    """A corner without a heading gets one, unless it is only a Markdown table's edge."""
    return [name or ("?" if i == 0 and printed[-1] else "") for i, name in enumerate(printed)]


def parse(text: str) -> Parsed:
    skipped, delimiter = long_table.find_header(text, _is_header) or (0, ",")
    header, lines = long_table.read_table(text, skipped, delimiter, _name_columns)
    rows = [
        (n, {k: v for k, v in zip(header, cells, strict=True) if k and v}) for n, cells in lines
    ]
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    roles = {name: _role(name) for name in names}
    across = next(
        (kind for kind in ("threads", "metric") if any(r == kind and v for r, v in roles.values())),
        "variant",
    )
    labels, values, warnings = {}, {}, []
    for name, (role, value) in roles.items():
        cells = [row[name] for _, row in rows if name in row]
        if not value:
            labels[name] = role
        elif _RATIO.search(name):
            warnings.append(f"The column {name!r} holds ratios, not results, and is left out.")
        elif role == across and name != "?" and any(map(_LOOKS_NUMERIC.fullmatch, cells)):
            values[name] = value
        elif name == "?" and cells == [str(n) for n in range(len(cells))]:
            continue  # a data frame's row numbers
        else:
            labels[name] = ""
    for name in [name for name, role in labels.items() if not role]:
        free = [role for role in ("test", "variant") if role not in (across, *labels.values())]
        try:
            labels[name] = free[0] if free and name == names[0] else check_key(heading(name))
        except ValueError as error:
            raise BadLine(skipped + 1, error) from None
        role = f"the {free[0]}" if name == names[0] and free else "a condition"
        warnings.append(f"The column {name!r} is read as {role}. If it is not, head it otherwise.")
    if across in labels.values() or not values:
        raise BadLine(skipped + 1, "cannot tell which columns hold the results")

    long: Rows = []
    for line, row in rows:
        about = {role: row[name] for name, role in labels.items() if name in row}
        if any(_DERIVED.search(about.get(key, "")) for key in ("test", "variant", "threads")):
            warnings.append(f"Line {line} holds ratios or totals, not results, and is left out.")
            continue
        for name, value in values.items():
            if row.get(name, "-").lower() not in NOTHING:
                cell = {"test": "test", "metric": ASSUMED} | about | {across: value}
                long.append((line, cell | {"value": row[name]}))
    parsed = long_table.from_rows(long, delimiter, "wide-table")
    parsed.assumed_metric = "metric" not in (across, *labels.values())
    parsed.warnings += warnings
    return parsed


def recognises(text: str) -> bool:
    return long_table.find_header(text, _is_header) is not None


FORMAT = Format("wide-table", recognises, parse)
