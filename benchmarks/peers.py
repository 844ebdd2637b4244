"""Posts 200 runs of 96 values, with one client, to benchsite, LNT and the floors, on PostgreSQL."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.common import Client, client_of, posted_run, resident_mb, row, seconds, site_on
from tests.servers import ROOT, Server

RUNS = 200
VALUES = 96  # in a run
ROUNDS = 4
LNT = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "benchsite", "lnt")
LNT_API = "/api/db_default/v4/bench"


class Gunicorn(Server):
    ready = "Booting worker"

    def __init__(self, python: Path | str, folder: Path, application: str) -> None:
        super().__init__()
        self.argv = [python, "-m", "gunicorn", f"--chdir={folder}", f"--bind=127.0.0.1:{self.port}"]
        self.argv += ["--threads=16", "--no-control-socket", application]


def start_lnt(stack: ExitStack, folder: Path, database: str) -> Gunicorn:
    """Serves a new LNT instance from `folder`. The first call installs LNT in the user's cache."""
    if not (LNT / "bin/lnt").exists():
        subprocess.run([sys.executable, "-m", "venv", LNT], check=True)
        packages = ["llvm-lnt==0.4.21", "psycopg2-binary", "gunicorn"]
        subprocess.run([LNT / "bin/pip", "install", "-q", *packages], check=True)
    create = [LNT / "bin/lnt", "create", folder, "--db-dir", database, "--default-db", "lnt"]
    subprocess.run(list(map(str, create)), check=True, capture_output=True)
    with (folder / "lnt.cfg").open("a") as config:
        config.write("\napi_auth_token = 'bench'\n")
    (folder / "lnt_site.py").write_text((folder / "lnt.wsgi").read_text())
    (folder / "schemas/bench.yaml").write_text(SUITE)
    return stack.enter_context(Gunicorn(LNT / "bin/python", folder, "lnt_site:application"))


SUITE = """format_version: '2'
name: bench
metrics:
- {name: qps, type: Real, bigger_is_better: true}
- {name: latency_p95_ms, type: Real}
run_fields:
- {name: llvm_project_revision, order: true}
"""


def for_lnt(n: int, run: dict[str, Any]) -> dict[str, Any]:
    """The nth posted run, in LNT's format."""
    when = "2020-01-01T00:00:00"
    tests = []
    for cell in run["measurements"]:
        tests.append({"name": f"{cell['test']}/{cell['threads']}", **cell["metrics"]})
    return {
        "format_version": "2",
        "machine": {"name": "box"},
        "run": {"start_time": when, "end_time": when, "llvm_project_revision": str(n)},
        "tests": tests,
    }


def _values_per_second(stores: dict[str, Callable[[int], Any]]) -> dict[str, float]:
    """How fast each function stores the runs. They take turns, so that drift hits all alike."""
    took = dict.fromkeys(stores, 0.0)
    turn = RUNS // ROUNDS
    for first in range(0, RUNS, turn):
        for name, store in stores.items():
            for n in range(first, first + turn):
                took[name] += seconds(partial(store, n))
    return {name: RUNS * VALUES / total for name, total in took.items()}


def main() -> None:
    rng = random.Random(1)
    runs = [posted_run(n, rng) for n in range(RUNS)]
    with ExitStack() as stack:
        site = stack.enter_context(site_on(True, "--no-worker"))
        database = stack.enter_context(psycopg.connect(site.postgres.url, autocommit=True))
        database.execute("CREATE DATABASE lnt")
        database.execute(
            "CREATE TABLE floor (run int, test text, threads int, metrics jsonb, "
            "UNIQUE (run, test, threads))"
        )
        address = site.postgres.url.replace("postgres:", "postgresql:").removesuffix("/postgres")
        lnt = start_lnt(stack, site.folder / "lnt", address)
        bare = stack.enter_context(Gunicorn(sys.executable, ROOT, "benchmarks.floor"))
        site_client = client_of(site)
        lnt_client = Client(lnt.port, {"AuthToken": "bench"})
        bare_client = Client(bare.port)

        def post_to_site(n: int) -> None:
            site_client.call("/api/v1/runs/", runs[n])

        def post_to_lnt(n: int) -> None:
            lnt_client.call(f"{LNT_API}/runs?ignore_regressions=1", for_lnt(n, runs[n]))

        def post_to_bare_view(n: int) -> None:
            bare_client.call("/", runs[n])

        def insert(n: int) -> None:
            with database.cursor().copy("COPY floor FROM STDIN") as copy:
                for cell in runs[n]["measurements"]:
                    copy.write_row([n, cell["test"], cell["threads"], json.dumps(cell["metrics"])])

        # A first request to each, to warm it up.
        site_client.call("/api/v1/runs/")
        lnt_client.call("/")
        bare_client.call("/")
        rates = _values_per_second(
            {
                "benchsite": post_to_site,
                "LNT": post_to_lnt,
                "A bare Django view": post_to_bare_view,
                "The driver alone": insert,
            }
        )
        row("", *rates)
        row("Values stored per second", *rates.values())
        row("Against LNT", *(rate / rates["LNT"] for rate in rates.values()))
        json_ms = site_client.ms("/api/v1/experiments/20/compare/")
        row("Comparison as JSON, ms", json_ms, "", bare_client.ms("/"), "")
        page_ms = site_client.ms("/experiments/20/")
        lnt_page_ms = lnt_client.ms("/db_default/v4/bench/101?compare_to=100")
        row("Comparison as a page, ms", page_ms, lnt_page_ms, "", "")
        masters = [site.children()[0], lnt.process.pid, bare.process.pid]
        row("Web process, resident MB", *map(resident_mb, masters), "")
