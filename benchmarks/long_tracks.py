"""Time to open a track, and to post one more night to it, as the track grows."""

import json
import random
import statistics
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import client_of, row, seconds, site_on

LENGTHS = (300, 3000)
TESTS = [f"test-{number}" for number in range(100)]
POSTS = 15


def _value(rng: random.Random, night: int, test: str) -> float:
    """Every tenth test is 8% lower in every other stretch of 200 nights."""
    value = rng.gauss(1000, 10)
    if test.endswith("0") and night // 200 % 2:
        value *= 0.92
    return round(value, 2)


def _write_nights(file: Path, length: int, rng: random.Random) -> None:
    with file.open("w") as table:
        table.write("variant,kernel,test,threads,metric,value\n")
        for night in range(length):
            for test in TESTS:
                table.write(f"next-{night},next-{night},{test},8,qps,{_value(rng, night, test)}\n")


def _posted_night(experiment: int, night: int, rng: random.Random) -> dict[str, Any]:
    measurements = []
    for test in TESTS:
        metrics = {"qps": _value(rng, night, test)}
        measurements.append({"test": test, "threads": 8, "metrics": metrics})
    return {
        "experiment": str(experiment),
        "variant": f"next-{night}",
        "conditions": {"kernel": f"next-{night}"},
        "measurements": measurements,
    }


def main() -> None:
    row("100 cells", "The page, ms", "Its MB", "Shifts as JSON, ms", "Posting a night, ms")
    for database in ("SQLite", "PostgreSQL"):
        with site_on(database == "PostgreSQL", "--no-worker") as site:
            client = client_of(site)
            for length in LENGTHS:
                rng = random.Random(1)
                file = site.folder / f"{length}.csv"
                _write_nights(file, length, rng)
                site.manage("import_results", file, "--experiment", length)
                listed = json.loads(client.call(f"/api/v1/experiments/?name={length}"))
                page = f"/experiments/{listed['results'][0]['id']}/"
                figures = [client.ms(page, 5), len(client.call(page)) / 1e6]
                figures.append(client.ms(f"/api/v1{page}shifts/", 5))
                nights = [_posted_night(length, length + n, rng) for n in range(POSTS)]
                times = [seconds(partial(client.call, "/api/v1/runs/", one)) for one in nights]
                figures.append(1000 * statistics.median(times))
                row(f"{database}, {length:,} points", *figures)
