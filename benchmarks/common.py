"""What the benchmarks share: a client, a stopwatch, and a site on either database."""

import http.client
import json
import os
import random
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from tests.servers import Site

TESTS = [f"test-{number}" for number in range(16)]
CELLS = list(product(TESTS, (1, 2, 8)))


class Client:
    """Sends requests to a server on loopback, each on a new connection."""

    def __init__(self, port: int, headers: dict[str, str] | None = None) -> None:
        self.port = port
        self.headers = {"Content-Type": "application/json"} | (headers or {})

    def call(self, path: str, body: Any = None) -> bytes:
        """GETs a path, or POSTs a body to it as JSON. Returns the response's body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        if body is None:
            connection.request("GET", path, headers=self.headers)
        else:
            connection.request("POST", path, json.dumps(body), self.headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        if response.status >= 400:
            raise RuntimeError(f"{path}: {response.status} {content[:300]!r}")
        return content

    def ms(self, path: str, times: int = 15) -> float:
        """The median milliseconds that a GET takes, after one request to warm up."""
        request = partial(self.call, path)
        request()
        durations = [seconds(request) for _ in range(times)]
        return 1000 * statistics.median(durations)


def seconds(work: Callable[[], Any]) -> float:
    """How long a call takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def site_on(postgresql: bool, *flags: str) -> Site:
    """A private site on PostgreSQL or SQLite. `flags` are for `serve`."""
    os.environ["DATABASE_URL"] = ""
    if postgresql:
        os.environ["DATABASE_URL"] = "its own"  # any value makes Site start a private PostgreSQL
    os.environ.pop("REDIS_URL", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    return Site(*flags)


def client_of(site: Site) -> Client:
    """A client that has an operator's token for the site."""
    token = site.manage("create_token", "bench").stdout.strip()
    return Client(site.port, {"Authorization": f"Token {token}"})


def resident_mb(master: int, field: str = "VmRSS") -> float:
    """The memory of the gunicorn worker whose master has this process id."""
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
            if int(fields["PPid"]) == master:
                return int(fields[field].split()[0]) / 1000
    raise LookupError("the web server has no worker")


def posted_run(n: int, rng: random.Random) -> dict[str, Any]:
    """The JSON of the nth run to post. It has 96 values, and six make an experiment."""
    measurements = []
    for test, threads in CELLS:
        metrics = {"qps": rng.gauss(1e4, 100), "latency_p95_ms": rng.gauss(2, 0.1)}
        measurements.append({"test": test, "threads": threads, "metrics": metrics})
    return {
        "experiment": f"experiment {n // 6}",
        "variant": "ab"[n % 2],
        "host": "box",
        "repetition": n % 6 // 2 + 1,
        "conditions": {"kernel": f"6.{n % 2}"},
        "measurements": measurements,
    }


def row(*cells: Any) -> None:
    """Prints a row of a Markdown table."""
    print(f"| {' | '.join(map(_as_text, cells))} |", flush=True)


def _as_text(cell: Any) -> str:
    """A cell's text. The larger a float, the fewer decimals it gets."""
    if not isinstance(cell, float):
        return str(cell)
    if cell >= 20:
        return f"{cell:,.0f}"
    if cell >= 2:
        return f"{cell:,.1f}"
    return f"{cell:,.2f}"
