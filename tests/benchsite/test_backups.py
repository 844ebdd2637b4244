import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runs.models import Host
from runs.studies import STUDIES
from tests.helpers import manage, plan, run_plan
from tests.nights import post_nights
from tests.servers import FIXTURES, ROOT, Postgres, program, until


def manage_in(site, home, *arguments, database=""):
    env = (site.env if site else os.environ) | {"DJANGO_SETTINGS_MODULE": "benchsite.settings"}
    env |= {"REDIS_URL": "", "BENCHSITE_HOME": str(home), "DATABASE_URL": database}
    command = [sys.executable, ROOT / "manage.py", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_a_running_site_moves_to_postgresql(site, tools, tmp_path):
    launched = site.api("experiments/", plan(hosts=["This machine"], repetitions=2))
    until(lambda: site.api("runs/?status=succeeded&experiment=8")["results"])
    site.manage("backup", tmp_path / "during")
    site.ended_runs(launched["id"])
    site.manage("backup", tmp_path / "after")
    (tmp_path / "cut").write_bytes((tmp_path / "after").read_bytes()[:-200])
    assert manage_in(site, tmp_path / "one", "restore", tmp_path / "during").returncode == 0

    with Postgres() as postgres:

        def there(*arguments):
            return manage_in(site, tmp_path / "two", *arguments, database=postgres.url)

        assert "not a whole backup" in there("restore", tmp_path / "cut").stderr
        assert "another secret key" in there("restore", tmp_path / "after").stderr
        assert (
            there("export_results", "trial").stdout == site.manage("export_results", "trial").stdout
        )
        assert "not empty" in there("restore", tmp_path / "after").stderr
        added = there("import_results", FIXTURES / "pgbench.txt", "--experiment", "new")
        assert f"(id {len(STUDIES) + 2})" in added.stdout


def rows_of(backup):
    """Without the head. PostgreSQL spells a large float in full, so those are read as floats."""

    def number(digits):
        return float(digits) if len(digits) > 15 else int(digits)

    lines = gzip.decompress(backup.read_bytes()).splitlines()[1:]
    return [json.loads(line, parse_int=number) for line in lines]


@pytest.mark.slow
@pytest.mark.on_both
def test_real_runs_of_each_database_are_backed_up_and_restored_on_both(ssh_box, tmp_path):
    program("initdb", "postgresql")
    mysql = program("mysql_config_editor", "MySQL, and name its folder in TEST_TOOLS")
    variants = [
        {"name": "maria", "database": "mariadb"},
        {"name": "mysql", "database": "mysql", "build": str(Path(mysql).parents[1])},
        {"name": "postgres", "database": "postgresql"},
    ]
    assert [run.status for run in run_plan(plan(variants=variants))] == ["succeeded"] * 3
    Host.objects.update(facts=ssh_box.facts | {"limit": 2**64 + 1})
    manage("backup", tmp_path / "backup")

    with Postgres() as postgres:
        for name, url in (("sqlite", ""), ("postgresql", postgres.url)):
            home = tmp_path / name
            for command in (["restore", tmp_path / "backup"], ["backup", home / "again"]):
                done = manage_in(None, home, *command, database=url)
                assert done.returncode == 0, done.stderr
            assert rows_of(home / "again") == rows_of(tmp_path / "backup")
            assert b":18446744073709551617" in gzip.decompress((home / "again").read_bytes())
            exported = manage_in(None, home, "export_results", "trial", database=url)
            assert sorted(exported.stdout.split()) == sorted(
                manage("export_results", "trial").split()
            )


def test_a_site_of_the_first_release_opens_whole(tmp_path):
    """Never record these two fixtures again: they stand for what users have stored."""

    def there(*arguments):
        done = manage_in(None, tmp_path, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    there("restore", FIXTURES / "site-0.1.0.gz")
    then = json.loads((FIXTURES / "site-0.1.0.json").read_text())
    exported = there("export_results", "logs")
    assert exported.count("\n") == then["rows"]
    (tmp_path / "logs.csv").write_text(exported)
    assert there("import_results", tmp_path / "logs.csv", "--set=host=other") == ""
    [cell] = json.loads(there("compare", "logs", "--format=json"))["cells"]
    assert {key: cell[key] for key in then["cell"]} == pytest.approx(then["cell"])
    assert (
        there("profile", "logs", "--test=rw", "--threads=2", "--variant=a", "--print")
        == then["stacks"]
    )
    read = "o = Output.objects.earliest('pk'); "
    read += "print(len(o.raw), len(o.series), len(o.telemetry['vmstat']))"
    assert there("shell", "-v0", "-c", read) == then["output"]
    assert there("cancel", "planned") == "Cancelled 2 runs.\n"
    assert there("repeat", "planned", 1) == "Queued 2 runs.\n"


def test_triage_is_restored_with_its_shift(transactional_db, tmp_path):
    post_nights(range(8))
    post_nights(range(8, 12), {"read": 0.9})
    manage("triage", "nightly", "next-0008", "--state=accepted")
    manage("backup", tmp_path / "backup")
    assert manage_in(None, tmp_path / "new", "restore", tmp_path / "backup").returncode == 0
    assert "marked as accepted" in manage_in(None, tmp_path / "new", "shifts", "nightly").stdout
