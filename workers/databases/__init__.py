"""One module per family of servers. It sets `DATABASES` to those that it can run privately."""

from functools import cache

from runs.discovery import collect
from runs.workloads.base import Workload
from workers.databases.base import Database


@cache
def all_databases() -> dict[str, type[Database]]:
    """Every database's class, by its name in plans."""
    databases = {}
    for family in collect(__name__, "DATABASES"):
        for kind in family:
            databases[kind.name] = kind
    return databases


def databases_for(workload: type[Workload]) -> list[str]:
    """The names of the databases that a workload can run on."""
    databases = all_databases()
    return sorted(name for name in databases if workload.runs_on(name, databases[name].dialect))
