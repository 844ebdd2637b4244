"""Reads MySQL's sql-bench. It runs as a registered command."""

import re

from runs.errors import BadInput
from runs.results import Format, Parsed, Result, Source
from runs.tool_output import NUMBER, squeezed

_TOTAL = re.compile(rf"(?:([\w-]{{1,100}}): )?(Estimated t|T)otal time: {NUMBER} wallclock secs")


def parse(text: str) -> Parsed:
    parsed = Parsed("sql-bench", [], tool="sql-bench")
    run = Source()
    tests_of_run: set[str] = set()
    for number, line in enumerate(squeezed(text).split("\n"), 1):
        if "otal time:" in line and (found := _TOTAL.search(line)):
            test = found[1] or "sql-bench"
            metrics = {"elapsed_s": float(found[3])}
            if test in tests_of_run:
                run = Source()
                tests_of_run.clear()
            tests_of_run.add(test)
            result = Result(test, None, metrics, raw=line, source=run, where=f"line {number}")
            parsed.results.append(result)
            if found[2] != "T":
                parsed.warnings.append(f"The time of {test} is sql-bench's estimate.")
        elif re.search(r"[\w-]: (Failed \(|Test skipped)", line):
            parsed.warnings.append(f"Left out, at line {number}: {line[:200]}")
    if not parsed.results:
        raise BadInput(f"no test of sql-bench finished. {' '.join(parsed.warnings[:1])}")
    return parsed


FORMAT = Format(
    "sql-bench", lambda text: bool(re.search(r"wallclock +secs|DBD suite", text)), parse
)
