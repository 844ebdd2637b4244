"""Which server runs, and where its client is. The runner does the work, and reads it back."""

from collections.abc import Iterator

from runs.models import Host
from runs.models.hosts import FOLDER
from runs.workloads.base import ENGINES
from workers.conditions.base import Condition, Mismatch, Option, Values
from workers.rig import Rig


class Server(Condition):
    """Declares the keys that choose a server, and checks that they go together."""

    name = "server"
    order = 5
    options = (
        Option("engine", "Engine", "|".join(ENGINES), "myrocks", aliases={"rocksdb": "myrocks"}),
        Option("build", "Database build", FOLDER, "/opt/mysql-8.4"),
        Option("client_host", "Client's host", r"(?u:.{1,200})", "nuc2"),
    )

    def objections(self, host: Host, requested: Values) -> Iterator[tuple[str, str]]:
        asked = self.asked(requested)
        if asked and "database" not in requested:
            yield next(iter(asked)), "needs a workload that has a database"
        elif asked.get("client_host") == host.name:
            yield "client_host", "is the server's own host: leave it out"
        elif "client_host" in asked and host.kind == Host.Kind.LOCAL and not host.listen_address:
            yield "client_host", f"needs an address to reach {host} at: edit that host"

    def observe(self, rig: Rig) -> dict[str, str]:
        return self.asked(rig.requested)

    def mismatches(self, rig: Rig, observed: Values) -> Iterator[Mismatch]:
        return iter(())


CONDITION = Server()
