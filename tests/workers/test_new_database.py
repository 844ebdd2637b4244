"""A new database is one module, and no other file has to know of it."""

import sys
from dataclasses import replace

import pytest

import workers.databases
from runs.errors import BadInput
from runs.workloads import all_workloads
from runs.workloads.connection import Connection, Dialect
from tests.helpers import plan, run_plan
from workers.databases import all_databases, databases_for
from workers.plans.arms import check_plan

MODULE = """
from workers.databases.mysql import MariaDb, MySql
from workers.databases.postgresql import PostgreSql


class Fork(MariaDb):
    name = "fork"
    title = "Fork"
    extra_arguments = ("--max-connect-errors=4321",)


class Percona(MySql):
    name = "percona"
    title = "Percona Server"


class Elephant(PostgreSql):
    name = "elephant"
    title = "Elephant"


DATABASES = (Fork, Percona, Elephant)
"""


@pytest.fixture(autouse=True)
def added_module(tmp_path, monkeypatch):
    folder = tmp_path / "databases"
    folder.mkdir()
    (folder / "forks.py").write_text(MODULE)
    monkeypatch.setattr(workers.databases, "__path__", [*workers.databases.__path__, str(folder)])
    all_databases.cache_clear()
    yield
    sys.modules.pop("workers.databases.forks", None)
    all_databases.cache_clear()


@pytest.mark.django_db(transaction=True)
def test_sysbench_runs_on_a_new_database(ssh_box):
    [run] = run_plan(plan(database="fork", config="[mariadb]\nsync_binlog = 7"))
    assert run.error == ""
    assert run.observed["database"].startswith("Fork ")
    assert run.observed["settings.max_connect_errors"] == "4321"
    assert run.observed["settings.sync_binlog"] == "7"
    assert run.measurements.get().metrics["qps"] > 0


@pytest.mark.parametrize("workload", ["sysbench-oltp", "tpcc", "load-data", "command"])
@pytest.mark.parametrize("database", ["fork", "percona", "elephant"])
def test_a_workload_takes_any_database_of_its_dialects(workload, database):
    [arm] = check_plan(plan(database=database) | {"workload": {"name": workload}}).arms
    assert arm.requested["database"] == database


def test_a_workload_refuses_a_database_of_another_dialect():
    assert databases_for(all_workloads()["pgbench"]) == ["elephant", "postgresql"]
    with pytest.raises(BadInput, match="pgbench runs only on elephant, postgresql"):
        check_plan(plan(database="percona") | {"workload": {"name": "pgbench"}})


@pytest.mark.parametrize("flag, dialect", [(True, Dialect.POSTGRESQL), (False, Dialect.MYSQL)])
def test_the_released_flag_still_chooses_the_dialect(flag, dialect):
    declared = Connection(dialect=dialect, client="c", user="u", socket="s")
    assert Connection(flag, "c", "u", "s") == declared
    assert Connection(postgresql=flag, client="c", user="u", socket="s") == declared
    assert replace(declared, port=1).postgresql is flag
    assert replace(declared, postgresql=not flag).dialect != dialect
