"""Time and page size as the number of variants grows: a variant a night, and a kernel a month."""

import json
import random
from pathlib import Path

from benchmarks.common import client_of, row, site_on

COUNTS = (300, 3000)
REPETITIONS = 3


def _write_nights(file: Path, count: int) -> None:
    rng = random.Random(1)
    lines = ["variant,kernel,repetition,test,threads,metric,value"]
    for night in range(count):
        for repetition in range(1, REPETITIONS + 1):
            value = rng.gauss(1000, 10)
            lines.append(f"night {night},6.{night // 30},{repetition},point-query,1,qps,{value}")
    file.write_text("\n".join(lines))


def main() -> None:
    row("Variants", "As JSON, ms", "The page, ms", "The page, MB", "Along kernel, ms", "Its MB")
    with site_on(False, "--no-worker") as site:
        client = client_of(site)
        for count in COUNTS:
            file = site.folder / f"{count}.csv"
            _write_nights(file, count)
            site.manage("import_results", file, "--experiment", count)
            [experiment] = json.loads(client.call(f"/api/v1/experiments/?name={count}"))["results"]
            page = f"/experiments/{experiment['id']}/"
            figures = [client.ms(f"/api/v1{page}compare/", 5)]
            for path in (f"{page}?cells=now", f"{page}?cells=now&along=kernel"):
                figures += [client.ms(path, 3), len(client.call(path)) / 1e6]
            row(f"{count:,}", *figures)
