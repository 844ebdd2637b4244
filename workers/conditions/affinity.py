"""Which CPUs the server and the client may use. This changes nothing on the host."""

from runs.workloads.base import Command
from workers.conditions.base import Condition, Option
from workers.conditions.cpus import cpu_list
from workers.rig import Rig
from workers.shell.base import Done

LIST = r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?){0,200}"


class Affinity(Condition):
    """Starts the server and the client under taskset."""

    name = "affinity"
    order = 70
    options = (
        Option("server_cpus", "Server's CPUs", LIST, "0-3"),
        Option("client_cpus", "Client's CPUs", LIST, "4-7"),
    )

    def wrap(self, rig: Rig, role: str) -> Command:
        cpus = rig.requested.get(f"{role}_cpus")
        if not cpus:
            return []
        return ["taskset", "-c", cpus]

    def observe(self, rig: Rig) -> dict[str, str]:
        varied = rig.options.get("varied", ())
        observed = {}
        if "server_cpus" in varied:
            done = rig.shell.attempt('"$@"', "taskset", "-pc", rig.server_pid)
            observed["server_cpus"] = _cpus_in(done)
            rig.note("server_cpus", done.err.strip())
        if "client_cpus" in varied:
            as_the_client = self.wrap(rig, "client")
            done = rig.client.shell.attempt('"$@"', *as_the_client, "sh", "-c", "taskset -pc $$")
            observed["client_cpus"] = _cpus_in(done)
            rig.note("client_cpus", done.err.strip())
        return observed

    def same(self, key: str, asked: str, found: str) -> bool:
        return cpu_list(asked) == cpu_list(found)


def _cpus_in(taskset: Done) -> str:
    """The list of CPUs that taskset printed. Empty if it failed."""
    if taskset.status:
        return ""
    return taskset.out.rpartition(":")[2].strip()


CONDITION = Affinity()
